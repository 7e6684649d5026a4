//! The parent's handle on one worker process.

use std::collections::HashMap;
use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, ErrorKind};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus};
use std::time::Duration;

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};

use super::descendants;
use super::plugin_file::PluginFile;
use super::protocol::{Reply, Request, receive, send};
use super::tuning::Handover;

/// The hidden verb that makes a process a worker.
pub(crate) const VERB: &str = "serve-as-worker";
/// The parent wakes this seldom while a worker is being timed.
const WAIT: Duration = Duration::from_millis(100);

/// How to start a worker for any plugin.
#[derive(Clone, Default)]
pub(crate) struct Launcher {
    /// The program, with any leading arguments.
    pub command: Vec<OsString>,
    /// The file of each plugin that is in one.
    pub files: HashMap<String, PluginFile>,
    /// Whether plugins follow their built-in rules, whatever `topk tune` has stored.
    pub ignores_tuning: bool,
}

impl Launcher {
    /// The file of a plugin, or of the one that it wraps, as `min-r:NAME` does.
    pub(crate) fn file_of(&self, algo: &str) -> Option<&PluginFile> {
        self.files.get(algo).or_else(|| self.files.get(algo.split_once(':')?.1))
    }
}

/// Why a plugin gave no answer.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Failure {
    #[error("{0}")]
    Unsupported(String),
    #[error("{0}")]
    Wrong(String),
    #[error("{0}")]
    Crashed(String),
    #[error("it did not answer in time")]
    TimedOut,
    /// The GPU cannot be used.
    #[error("{0}")]
    Unavailable(String),
    /// The GPU, or a process under a ulimit, has too little free memory.
    #[error("{0}")]
    OutOfMemory(String),
}

/// Dropping it kills the process, and all that it has started.
pub(super) struct Process {
    child: Child,
    socket: BufReader<UnixStream>,
    /// Once it is set, the id may belong to another process.
    status: Option<ExitStatus>,
    /// The id of the buffers that it has a job for.
    pub prepared: Option<u64>,
}

impl Process {
    pub(super) fn start(Launcher { command, ignores_tuning, .. }: &Launcher) -> Result<Self> {
        let (program, args) =
            command.split_first().context("the command that starts a worker is empty")?;
        let (ours, theirs) = UnixStream::pair().context("cannot open a socket for a worker")?;
        let child = Command::new(program)
            .args(args)
            .arg(VERB)
            .stdin(OwnedFd::from(theirs))
            // What a plugin prints is a message, and must not mix with the harness's data.
            .stdout(io::stderr())
            .process_group(0)
            .spawn()
            .with_context(|| format!("cannot start a worker with {}", program.display()))?;
        // If the worker is already gone, the first request finds that out and says why.
        let _ = send(&ours, &Handover::new(*ignores_tuning));
        Ok(Self { child, socket: BufReader::new(ours), status: None, prepared: None })
    }

    /// Sends a request and waits up to `patience` for it to be done.
    pub(super) fn ask(&mut self, request: &Request, patience: Duration) -> Result<Reply, Failure> {
        match self.exchange(request, patience) {
            Ok(Reply::Unsupported(reason)) => Err(Failure::Unsupported(reason)),
            Ok(Reply::Failed(reason)) => Err(Failure::Crashed(reason)),
            Ok(Reply::Wrong(reason)) => Err(Failure::Wrong(reason)),
            Ok(Reply::Unavailable(reason)) => Err(Failure::Unavailable(reason)),
            Ok(Reply::OutOfMemory(reason)) => Err(Failure::OutOfMemory(reason)),
            Ok(done) => Ok(done),
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut) => {
                Err(Failure::TimedOut)
            }
            Err(error) => {
                let cause =
                    self.end().map_or_else(|_| error.to_string(), |status| status.to_string());
                Err(Failure::Crashed(format!("its process ended with {cause}")))
            }
        }
    }

    fn exchange(&mut self, request: &Request, patience: Duration) -> io::Result<Reply> {
        self.socket.get_ref().set_read_timeout(Some(WAIT))?;
        send(self.socket.get_ref(), request)?;
        // Waits are counted, and no clock is read, so a pause by Ctrl-Z uses up no patience.
        let mut waited = Duration::ZERO;
        while let Err(error) = self.socket.fill_buf() {
            match error.kind() {
                ErrorKind::Interrupted => {}
                // A process that the plugin started may hold the socket open after a crash.
                ErrorKind::WouldBlock if self.has_ended() => {
                    return Err(ErrorKind::UnexpectedEof.into());
                }
                ErrorKind::WouldBlock if waited + WAIT < patience => waited += WAIT,
                _ => return Err(error),
            }
        }
        receive(&mut self.socket)
    }

    /// It leaves the process to be waited for, so that its id stays ours.
    fn has_ended(&self) -> bool {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        matches!(waitid(WaitId::Pid(Pid::from_child(&self.child)), options), Ok(Some(_)))
    }

    /// A process that is already on its way out keeps its own exit status.
    fn end(&mut self) -> io::Result<ExitStatus> {
        if let Some(status) = self.status {
            return Ok(status);
        }
        // The worker dies last, since its descendants can be found only while it lives. A signal
        // fails only if the whole group is gone.
        let group = Pid::from_child(&self.child);
        let _ = kill_process_group(group, Signal::STOP);
        descendants::kill(self.child.id());
        let _ = kill_process_group(group, Signal::KILL);
        self.child.kill()?;
        Ok(*self.status.insert(self.child.wait()?))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // This fails only if the process is already gone.
        let _ = self.end();
    }
}
