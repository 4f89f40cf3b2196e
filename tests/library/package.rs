//! What can be checked of the package without building it again. `tests/install.rs` does the rest.

#[test]
fn every_example_is_a_test() {
    let manifest = std::fs::read_to_string("Cargo.toml").unwrap();
    let paths = std::fs::read_dir("examples").unwrap().map(|entry| entry.unwrap().path());
    let examples: Vec<_> = paths.filter(|path| path.extension().is_some_and(|it| it == "rs")).collect();
    assert!(!examples.is_empty());
    for path in examples {
        assert!(manifest.contains(&format!("name = {:?}\ntest = true", path.file_stem().unwrap())), "{path:?}");
        assert!(std::fs::read_to_string(&path).unwrap().contains("#[test]"), "{path:?}");
    }
}

#[test]
fn the_extra_patterns_fit_the_arm_patterns() {
    let model =
        isel_dsl::check(&["patterns", "examples/extra-patterns"]).unwrap_or_else(|mistakes| panic!("{mistakes}"));
    assert!(model.instructions.contains_key("URSHR"));
}
