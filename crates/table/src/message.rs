//! The reader's notes on what it has decided.

use tuidao_core::Remedy;

/// A decision about a column, and the setting that overrules it.
#[derive(Clone, Debug)]
pub struct Note {
    pub text: String,
    pub remedy: Option<Remedy>,
}

impl Note {
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), remedy: None }
    }

    pub fn overruled_by(self, setting: &'static str, value: &str) -> Self {
        Self { remedy: Some(Remedy::new("else give {}").setting(setting, value)), ..self }
    }

    /// The text, followed by the remedy as `spell` writes it.
    pub fn spelled(&self, spell: &dyn Fn(&Remedy) -> String) -> String {
        match &self.remedy {
            Some(remedy) => format!("{} ({})", self.text, spell(remedy)),
            None => self.text.clone(),
        }
    }
}
