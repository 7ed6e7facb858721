use async_trait::async_trait;
use depute_agent::{Agent, Extension, Finish, Stop};
use depute_display::truncate_line;
use depute_log::Objection;

use super::retry_or_fail;
use crate::task::compile_schema;

const MAX_ERRORS: usize = 8;

/// Requires a report to be JSON that meets the assignment's schema.
pub(crate) struct Schema;

#[async_trait]
impl Extension for Schema {
    async fn at_finish(&self, agent: &mut Agent) -> Result<Finish, Stop> {
        let Some(schema) = agent.scope.about(|agent| agent.to_accept()?.schema.clone()) else {
            return Ok(Finish::Accept);
        };
        let validator = compile_schema(&schema).map_err(Stop::failed)?;
        let faults = match serde_json::from_str(json_in(agent.answer())) {
            Ok(report) => {
                let errors = validator.iter_errors(&report).take(MAX_ERRORS);
                let errors = errors.map(|error| format!("at `{}`: {error}", error.instance_path()));
                errors.map(|error| truncate_line(&error, 300)).collect::<Vec<_>>().join("; ")
            }
            Err(error) => format!("it is not JSON: {error}"),
        };
        if faults.is_empty() {
            return Ok(Finish::Accept);
        }
        let feedback = format!(
            "Your report does not meet the schema ({faults}). Answer with only JSON that meets: {schema}"
        );
        let failure = format!("its report does not meet the schema: {faults}");
        retry_or_fail(agent, Objection::Schema, &feedback, failure)
    }
}

/// Returns the JSON in a report, without the code fence that models often add.
pub(crate) fn json_in(report: &str) -> &str {
    if serde_json::from_str::<serde::de::IgnoredAny>(report).is_ok() {
        return report.trim();
    }
    let fenced =
        report.split_once("```").and_then(|(_, rest)| rest.split_once('\n')?.1.rsplit_once("```"));
    fenced.map_or(report, |(json, _)| json).trim()
}
