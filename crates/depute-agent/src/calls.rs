//! Runs the calls of one reply: together where they cannot interfere, otherwise in the order given.

use depute_log::{CallKey, Event};
use depute_model::{ToolCall, ToolResult};
use depute_policy::Confine;
use futures::StreamExt;
use futures::stream::FuturesUnordered;

use crate::gate::{Admission, admit, failure};
use crate::history::OpenCall;
use crate::{Agent, Call, Output, Pace, Stop};

const MAY_HAVE_RUN: &str =
    "this call was interrupted. It may or may not have taken effect: check before you repeat it";

const OVERTAKEN: &str =
    "not run: the session was interrupted, and the user has said something since";

impl Agent {
    pub(crate) async fn run_open_calls(&mut self) -> Result<(), Stop> {
        let open = self.history.open.clone();
        let (free_tokens, overtaken) = (self.free_tokens(), std::mem::take(&mut self.overtaken));
        let mut running = FuturesUnordered::new();
        let mut stopped = None;
        for (index, OpenCall { call, started, .. }) in
            open.iter().enumerate().filter(|(_, open)| open.result.is_none())
        {
            let pace = self.scope.tools.get(&call.name).map_or(Pace::InOrder, |tool| tool.pace());
            if pace != Pace::Together {
                self.drain(&mut running, &mut stopped).await;
            }
            if stopped.is_some() {
                break;
            }
            let skipped = if *started {
                (pace == Pace::Once).then_some(MAY_HAVE_RUN)
            } else {
                overtaken.then_some(OVERTAKEN)
            };
            if let Some(cause) = skipped {
                self.finish_call(index, call, failure(cause))?;
                continue;
            }
            let context = Call {
                scope: self.scope.clone(),
                key: CallKey { reply: self.history.last_reply, index },
                confine: Confine::ReadOnly,
                max_bytes: self.window.result_bytes(open.len()),
                peers: open.iter().filter(|other| other.call.name == call.name).count(),
                free_tokens,
            };
            // Calls pass the gate one at a time, so that questions and children's ids follow their order.
            match admit(call, context).await {
                Ok(Admission::Refused(output)) => self.finish_call(index, call, output)?,
                Ok(Admission::Running(work)) => {
                    self.mark_started(index);
                    running.push(async move { (index, call, work.await) });
                }
                Err(stop) => stopped = Some(stop),
            }
            if pace != Pace::Together {
                self.drain(&mut running, &mut stopped).await;
            }
        }
        self.drain(&mut running, &mut stopped).await;
        stopped.map_or(Ok(()), Err)
    }

    /// Gives every call a result, because servers refuse a history in which one has none.
    pub(crate) fn abandon_open_calls(&mut self, stop: &Stop) -> Result<(), Stop> {
        let not_run = format!("not run: {}", stop.reason);
        for (index, open) in
            self.history.open.clone().iter().enumerate().filter(|(_, open)| open.result.is_none())
        {
            self.finish_call(
                index,
                &open.call,
                failure(if open.started { MAY_HAVE_RUN } else { &not_run }),
            )?;
        }
        Ok(())
    }

    /// Waits for all that run, even after one has stopped the agent: each has its own cleaning up to do.
    async fn drain<'a>(
        &mut self,
        running: &mut FuturesUnordered<
            impl Future<Output = (usize, &'a ToolCall, Result<Output, Stop>)>,
        >,
        stopped: &mut Option<Stop>,
    ) {
        while let Some((index, call, output)) = running.next().await {
            if let Err(stop) = output.and_then(|output| self.finish_call(index, call, output)) {
                stopped.get_or_insert(stop);
            }
        }
    }

    fn mark_started(&mut self, index: usize) {
        if let Some(open) = self.history.open.get_mut(index) {
            open.started = true;
        }
    }

    fn finish_call(&mut self, index: usize, call: &ToolCall, output: Output) -> Result<(), Stop> {
        let Output { content, is_error, delivers, .. } = output;
        let result = ToolResult { call_id: call.id.clone(), content, is_error };
        let key = CallKey { reply: self.history.last_reply, index };
        self.record(Event::CallFinished { call: key, tool: call.name.clone(), result, delivers })
            .map(drop)
    }
}
