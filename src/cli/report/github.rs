//! GitHub Actions' workflow commands.

use super::{CheckReport, Position, text};
use crate::api::{Severity, Verdict};

pub fn commands(reports: &[CheckReport]) -> String {
    let mut lines = String::new();
    for report in reports {
        let mut add = |level: &str, position, message: &str| {
            lines.push_str(&command(level, position, &report.subject, message));
        };
        for located in &report.findings {
            let level =
                if located.finding.severity == Severity::Error { "error" } else { "warning" };
            let position = report.position_of(located);
            // With no file to annotate, the message itself must say where the fault is.
            let finding = &located.finding;
            let message =
                if position.is_some() { finding.message.clone() } else { finding.to_string() };
            add(
                level,
                position,
                &(message
                    + &finding.code.as_ref().map(|it| format!(" [{it}]")).unwrap_or_default()),
            );
        }
        report.caveats.iter().for_each(|caveat| add("warning", None, caveat));
        if report.verdict == Verdict::Unchecked {
            add(
                "error",
                report.source.as_ref().filter(|it| it.is_a_file()),
                &text::summary(report),
            );
        }
        lines.push_str(&(escape(&text::summary(report)) + "\n"));
    }
    lines
}

fn command(level: &str, position: Option<&Position>, title: &str, message: &str) -> String {
    let property = |name: &str, value: &str| {
        format!("{name}={}", escape(value).replace(':', "%3A").replace(',', "%2C"))
    };
    let file = position.map(|at| property("file", &at.in_repository()));
    let line = position.and_then(|at| at.line).map(|line| format!("line={line}"));
    let properties: Vec<_> =
        [file, line, Some(property("title", title))].into_iter().flatten().collect();
    format!("::{level} {}::{}\n", properties.join(","), escape(message))
}

fn escape(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_text_can_start_a_command_of_its_own() {
        let at = Position { path: "./a,b:c.cfg".into(), line: Some(3) };
        assert_eq!(
            command("error", Some(&at), "t", "50%\n::stop-commands::x"),
            "::error file=a%2Cb%3Ac.cfg,line=3,title=t::50%25%0A::stop-commands::x\n"
        );
    }
}
