//! The trait of everything that can be saved.

use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_bytes::Bytes;

use super::{Container, format1};
use crate::settings::{SavedSettings, Settings};
use crate::{Error, Result, encoding, file};

/// A model that can be saved and loaded.
///
/// Its serde form is a plain record with named fields. A later release may add a field that has a
/// default, and needs no new format version for that.
pub trait Stored: Serialize + DeserializeOwned {
    /// The name of this kind of model in a file. It never changes.
    fn kind() -> String;

    /// The estimator and the settings that made the model.
    fn saved_settings(&self) -> &SavedSettings {
        static UNKNOWN: SavedSettings = SavedSettings::UNKNOWN;
        &UNKNOWN
    }

    /// The settings that made the model, as in `model.settings::<Ridge>()`.
    ///
    /// Fails if another estimator made it, or if it was imported or saved in format 1.
    fn settings<S: Settings>(&self) -> Result<S> {
        self.saved_settings().get()
    }

    /// Writes the model to `path`. A failed write leaves what was there before.
    fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        file::write_atomically(path.as_ref(), &self.to_bytes()?[..])
    }

    /// Reads a model. Fails if the file is damaged, of another kind or from a newer release.
    fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_bytes(&file::read(path.as_ref())?)
    }

    /// The bytes that [`save`](Self::save) writes.
    fn to_bytes(&self) -> Result<Vec<u8>> {
        Container::new(&Self::kind(), &self.to_payload()?).to_bytes()
    }

    /// A model from the bytes of a file, such as those of `include_bytes!`.
    fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Self::from_container(Container::parse(bytes)?)
    }

    /// A model from a file whose frame has been checked.
    #[doc(hidden)]
    fn from_container(container: Container) -> Result<Self> {
        let Container { version, kind, mut payload, .. } = container;
        if kind != Self::kind() {
            return Err(Error::Storage(format!("it is a {kind}, not a {}", Self::kind())));
        }
        if version > 1 {
            return Self::from_payload(payload);
        }
        let model = Self::from_format_1(&mut payload)?;
        format1::check_spent(payload).map(|()| model)
    }

    /// The payload of the present format.
    #[doc(hidden)]
    fn to_payload(&self) -> Result<Vec<u8>> {
        encoding::encode(self)
    }

    /// The inverse of [`to_payload`](Self::to_payload).
    #[doc(hidden)]
    fn from_payload(payload: &[u8]) -> Result<Self> {
        encoding::decode(payload)
    }

    /// Migrates a model from the front of a format 1 payload, and leaves the rest in `payload`.
    ///
    /// The default suits a type whose fields are still those that format 1 wrote.
    #[doc(hidden)]
    fn from_format_1(payload: &mut &[u8]) -> Result<Self> {
        format1::decode(payload)
    }
}

/// The payload of a pipeline.
#[derive(Serialize, Deserialize)]
struct Steps<'a> {
    /// The whole file of each step.
    #[serde(borrow)]
    steps: Vec<&'a Bytes>,
}

/// The payload of a pipeline whose steps have the given `files`.
#[doc(hidden)]
pub fn join_steps(files: &[Vec<u8>]) -> Result<Vec<u8>> {
    encoding::encode(&Steps { steps: files.iter().map(|file| Bytes::new(file)).collect() })
}

/// The files of the steps in a pipeline's payload.
#[doc(hidden)]
pub fn split_steps(payload: &[u8]) -> Result<Vec<&[u8]>> {
    let Steps { steps } = encoding::decode(payload)?;
    Ok(steps.into_iter().map(|file| &**file).collect())
}
