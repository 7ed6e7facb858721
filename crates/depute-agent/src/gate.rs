//! The gate that every tool call passes: hooks and permissions before it; redaction, caps and hooks after it.

use depute_hooks::{HookEvent, ToolUse};
use depute_log::Event;
use depute_model::ToolCall;
use futures::future::BoxFuture;
use serde_json::Value;

use crate::arguments::{normalise, without_remarks};
use crate::text::{brief, clip};
use crate::{Action, Call, Need, Output, Stop, ToolError, frame};

const SUMMARY_BYTES: usize = 200;

pub(crate) enum Admission {
    Refused(Output),
    Running(BoxFuture<'static, Result<Output, Stop>>),
}

pub(crate) async fn admit(request: &ToolCall, call: Call) -> Result<Admission, Stop> {
    match start(request, call).await {
        Ok(work) => Ok(Admission::Running(work)),
        Err(ToolError::Failed(cause)) => Ok(Admission::Refused(failure(&cause))),
        Err(ToolError::Stop(stop)) => Err(stop),
    }
}

pub(crate) fn failure(cause: &str) -> Output {
    Output { is_error: true, ..Output::text(format!("Error: {cause}")) }
}

async fn start(
    request: &ToolCall,
    mut call: Call,
) -> Result<BoxFuture<'static, Result<Output, Stop>>, ToolError> {
    let scope = call.scope.clone();
    let ToolCall { id, name, .. } = request.clone();
    if scope.cancel.is_cancelled() {
        return Err(scope.cancelled().into());
    }
    if let Some(fault) = &request.fault {
        return Err(ToolError::new(format!("this call was not run: {fault}")));
    }
    let tool = scope.tools.get(&name).ok_or_else(|| {
        let offered: Vec<_> = scope.tools.specs().map(|spec| spec.name.as_str()).collect();
        ToolError::new(format!(
            "`{}` is not available to you. Your tools: {}",
            brief(&name, 80),
            offered.join(", ")
        ))
    })?;
    let mut input = normalise(request.arguments.clone(), &tool.spec().parameters);
    let before = scope.before_tool_use(ToolUse { name: &name, input: &input, id: &id }).await?;
    if let Some(updated) = before.updated_input {
        input = updated;
    }
    let arguments = match name.starts_with("mcp__") {
        true => input.clone(),
        false => without_remarks(input.clone(), &tool.spec().parameters),
    };
    let Action { summary, access, preview, run } = tool.plan(arguments, &scope)?;
    let need = Need {
        call: Some(call.key),
        tool: ToolUse { name: &name, input: &input, id: &id },
        summary: &brief(&summary, SUMMARY_BYTES),
        detail: &|| preview.as_ref().map_or_else(|| summary.clone(), |preview| preview()),
        hook: before.permission,
    };
    call.confine = scope.authorize(access.as_ref(), &need).await?;
    scope.append(Event::CallStarted {
        call: call.key,
        tool: name.clone(),
        summary: need.summary.to_owned(),
    })?;
    let work = run(call.clone());
    Ok(Box::pin(async move {
        let output = match work.await {
            Ok(output) => output,
            Err(ToolError::Failed(cause)) => failure(&cause),
            Err(ToolError::Stop(stop)) => return Err(stop),
        };
        conclude(&call, (&name, &input, &id), output, before.context).await
    }))
}

async fn conclude(
    call: &Call,
    (name, input, id): (&str, &Value, &str),
    mut output: Output,
    context: Option<String>,
) -> Result<Output, Stop> {
    let scope = &call.scope;
    let mut text =
        scope.log().redactor().redact(std::mem::take(&mut output.content.text)).into_owned();
    if text.len() > call.max_bytes && !output.capped {
        text = format!("{}{}", clip(&text, call.max_bytes), scope.services.store(call.key, &text));
    }
    let mut notes = vec![context];
    if !output.is_error && !scope.cancel.is_cancelled() {
        let after = scope.fire(HookEvent::PostToolUse(ToolUse { name, input, id }, &text)).await?;
        notes.extend([after.block, after.context]);
    }
    for note in notes.into_iter().flatten() {
        text = format!(
            "{text}\n{}",
            frame::harness(&format!("A hook says: {}", scope.log().redactor().redact(note)))
        );
    }
    output.content.text = text;
    Ok(output)
}
