//! Runs a child process, and turns its failure into a message.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde::Serialize;
use serde::de::DeserializeOwned;
use wait_timeout::ChildExt;

/// Runs `command` with its output in the file `log`. The error quotes the end of that file.
pub fn logged(command: &mut Command, log: &Path, limit: Option<Duration>) -> Result<()> {
    let output = File::create(log).with_context(|| format!("cannot write {}", log.display()))?;
    let mut child = command
        .stdin(Stdio::null())
        .stdout(output.try_clone()?)
        .stderr(output)
        .spawn()
        .with_context(|| format!("cannot start {}", command.get_program().display()))?;
    let status = match limit {
        None => child.wait()?,
        Some(limit) => match child.wait_timeout(limit)? {
            Some(status) => status,
            None => {
                child.kill()?;
                child.wait()?;
                bail!("stopped after {} s", limit.as_secs());
            }
        },
    };
    if !status.success() {
        let text = String::from_utf8_lossy(&fs::read(log)?).into_owned();
        let lines = || text.lines().map(str::trim).filter(|line| !line.is_empty());
        // A panic's message is followed by notes and perhaps a backtrace.
        let panic = lines().skip_while(|line| !line.contains("panicked at")).nth(1);
        let last = panic.or(lines().next_back()).unwrap_or("no output");
        bail!("{last} ({status}; see {})", log.display());
    }
    Ok(())
}

/// Runs `command REQUEST REPLY`, the two being JSON files, and returns the reply.
pub fn exchange<T: DeserializeOwned>(
    command: &mut Command,
    request: &impl Serialize,
    log: &Path,
    limit: Option<Duration>,
) -> Result<T> {
    let folder = tempfile::tempdir()?;
    let [request_file, reply_file] = ["request.json", "reply.json"].map(|n| folder.path().join(n));
    fs::write(&request_file, serde_json::to_vec(request)?)?;
    logged(command.arg(request_file).arg(&reply_file), log, limit)?;
    Ok(serde_json::from_slice(&fs::read(reply_file).context("it gave no reply")?)?)
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    fn failure(script: &str, limit: Option<Duration>) -> String {
        let log = tempfile::NamedTempFile::new().unwrap();
        logged(Command::new("sh").args(["-c", script]), log.path(), limit).unwrap_err().to_string()
    }

    #[test]
    fn a_failure_quotes_the_last_line() {
        assert!(failure("echo one; echo two >&2; exit 3", None).starts_with("two (exit status: 3"));
    }

    #[test]
    fn a_panic_is_quoted_by_its_message() {
        let script = "echo 'thread main panicked at a.rs:1:'; echo boom; echo note; exit 101";
        assert!(failure(script, None).starts_with("boom ("));
    }

    #[test]
    fn a_slow_child_is_stopped() {
        assert!(failure("exec sleep 60", Some(Duration::ZERO)).starts_with("stopped after"));
    }
}
