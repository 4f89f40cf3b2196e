//! What a sound target compiles to.

use isel_dsl::model::{Action, Model, name_of};

const TOY: &str = include_str!("toy/toy.isle");

fn toy() -> Model {
    isel_dsl::check(&["tests/toy"]).unwrap_or_else(|mistakes| panic!("{mistakes}"))
}

fn steps<'m>(model: &'m Model, rule: &str) -> Vec<&'m str> {
    let Action::Cover { steps, .. } = &model.rules[rule].action else { panic!("`{rule}` is algebra") };
    steps.iter().map(|step| name_of(&model.instructions, step.instruction)).collect()
}

/// The Rust for these files, without what names their places.
fn compiled(files: &[String]) -> String {
    let folder = tempfile::tempdir().unwrap();
    for (index, text) in files.iter().enumerate() {
        std::fs::write(folder.path().join(format!("{index}.isle")), text).unwrap();
    }
    let rust = isel_dsl::compile(&[folder.path()]).unwrap_or_else(|mistakes| panic!("{mistakes}"));
    rust.lines().filter(|line| !line.contains(".isle") && !line.contains(" line: ")).collect()
}

#[test]
fn flags_are_written_just_before_they_are_read() {
    let model = toy();
    assert_eq!(steps(&model, "wide_add"), ["ADD", "MOVi", "ADDS", "ADC"]);
    assert_eq!(steps(&model, "choose"), ["MOVi", "CMP", "MOVi"]);
}

#[test]
fn a_rule_needs_the_optional_nodes_that_it_makes() {
    let model = toy();
    let requires = model.rules["toy_doubling"].requires.iter().flatten();
    assert_eq!(Vec::from_iter(requires.map(|&id| name_of(&model.predicates, id))), ["Fast"]);
}

#[test]
fn bits_that_a_form_leaves_out_narrow_its_registers() {
    let model = toy();
    let registers = model.instructions["MOVi"].forms.iter().map(|form| form.registers[0]);
    assert_eq!(Vec::from_iter(registers), [model.classes["Low"].units, model.classes["GPR"].units]);
}

#[test]
fn a_rule_from_a_family_knows_where_it_was_written() {
    let model = toy();
    let span = model.rules["SUBX"].span;
    let line = |span| TOY.lines().nth(model.sources.line(span).1 - 1).unwrap().trim();
    assert!(line(span).starts_with("inst $Name$Suffix"));
    assert_eq!(line(model.sources.trail(span).last().unwrap()), "defm Binary(SUB, sub, 000001);");
}

#[test]
fn the_same_files_give_the_same_rust() {
    assert_eq!(isel_dsl::emit(&toy()), isel_dsl::emit(&toy()));
}

#[test]
fn the_order_of_declarations_changes_only_lines() {
    let expected = compiled(&[TOY.to_owned()]);
    let mut declarations: Vec<&str> = TOY.split("\n\n").collect();
    let mut state = 1u32;
    for per_file in [100, 7, 1] {
        declarations.sort_by_cached_key(|_| {
            state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            state
        });
        let files: Vec<String> = declarations.chunks(per_file).map(|chunk| chunk.join("\n")).collect();
        assert!(compiled(&files) == expected, "the output differs with {per_file} declarations in a file");
    }
}

#[test]
fn every_file_of_the_prelude_is_embedded() {
    let model = toy();
    let spans = model.nodes.values().map(|node| node.span).chain(model.rules.values().map(|rule| rule.span));
    let read: Vec<&str> = spans.map(|span| &*model.sources.line(span).0.path).collect();
    for entry in std::fs::read_dir("prelude").unwrap() {
        let path = entry.unwrap().path();
        let is_empty = std::fs::read_to_string(&path).unwrap().lines().all(|line| line.starts_with("//"));
        assert!(is_empty || read.contains(&&*format!("<prelude>/{}", path.file_name().unwrap().display())), "{path:?}");
    }
}
