//! Operands that a form encodes but does not print, so that its assembly would say less than its bits.

use crate::diagnostic::Diagnostic;
use crate::model::*;

pub(super) fn missing_operands(model: &Model) -> Vec<Diagnostic> {
    let mut findings = Vec::new();
    for record in model.instructions.values().filter(|record| !record.is(Property::Pseudo)) {
        for form in &record.forms {
            let sources = |variable: VariableId| form.with_derived(Expr::variable(variable)).free_variables();
            // Tied operands are one register, so either stands for both.
            let written = |at: usize| match (record.operands.get(at).map(|operand| operand.kind), form.tie) {
                (Some(OperandKind::Tied(output)), _) => output,
                (_, Some((output, input))) if input == at => output,
                _ => at,
            };
            let printed = form.syntax.iter().flat_map(|part| match *part {
                Syntax::Operand(at, _) => vec![at],
                Syntax::Derived(index, _) => sources(form.derived[index].0),
                Syntax::Condition => vec![record.cond()],
                Syntax::Text(_) | Syntax::FlagSuffix => Vec::new(),
            });
            let printed: Vec<usize> = printed.map(written).collect();
            for at in form.fields.iter().flat_map(|field| sources(field.variable)) {
                let is_fixed = || model.registers.values().any(|it| Some(&it.units) == form.registers.get(at));
                if at == record.here() || printed.contains(&written(at)) || is_fixed() {
                    continue;
                }
                let (name, placeholder) =
                    record.operands.get(at).map_or(("cond", "c"), |it| (&it.variable.name, &it.variable.name));
                let finding =
                    Diagnostic::new(form.span, format!("`{name}` is in the bits but missing from the syntax"));
                findings.push(finding.with_help(format!("add `{{{placeholder}}}` to the quoted text")));
            }
        }
    }
    findings
}
