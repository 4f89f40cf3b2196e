//! `-explain-html` in a real browser. It needs Debian's `chromium`, and runs by `cargo test --test explain_page`.

use std::fs;
use std::process::Command;

const NAME: &str = "</title><img src=x>&amp;";

/// Hovers over one element of each column, and writes down what lights up.
const PROBE: &str = r##"<script>
const find = (selector, text) => [...document.querySelectorAll(selector)].find((it) => it.textContent.includes(text));
const lit = (selector) => [...document.querySelectorAll(selector)].map((it) => it.textContent).join(" ");
function hover(element) {
  const box = element.getBoundingClientRect();
  document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2)
    .dispatchEvent(new MouseEvent("mouseover", { bubbles: true }));
  return [lit("#input .lit"), lit("#graph g.lit"), lit("#code .lit summary")];
}
const names = (found, ...texts) => texts.every((text, column) => found[column].includes(text));
const checks = {
  from_input: names(hover(find("#input div", "%sum =")), "%sum =", "(add", "ADDrlsl"),
  is_painted: getComputedStyle(document.querySelector("#code .lit")).backgroundColor != "rgba(0, 0, 0, 0)",
  from_graph: names(hover(find("#graph g", "(load32")), "= load", "(load32", "LDR"),
  forgets: !lit("#input .lit").includes("%sum ="),
  from_code: names(hover(find("#code summary", "ADDrlsl")), "%sum =", "(add", "ADDrlsl"),
  has_alternatives: find("#graph g", "(mul").textContent.includes("(shl"),
  text_fits: [...document.querySelectorAll("#graph g")].every((g) => g.getBBox().width <= g.firstElementChild.getBBox().width),
  stays_text: !document.querySelector("img") && document.scripts.length == 2
    && ["title", "h1", "#input", "#graph", "#code"].every((it) => lit(it).includes("</title><img src=x>&amp;")),
  loads_nothing: !document.querySelector("[src], [href]") && performance.getEntriesByType("resource").length == 0,
};
document.body.textContent = "failed: [" + Object.keys(checks).filter((name) => !checks[name]) + "]";
</script>"##;

#[test]
fn hovering_links_the_three_columns_and_names_stay_text() {
    let folder = tempfile::tempdir().unwrap();
    let (input, page) = (folder.path().join("input.ll"), folder.path().join("page.html"));
    let text = format!(
        "define i32 @\"{NAME}\"(i32 %x) {{\n %v = load i32, ptr @\"{NAME}.data\"\n %scaled = mul i32 %x, 8\n\
         %sum = add i32 %v, %scaled\n ret i32 %sum\n}}\n@\"{NAME}.data\" = external global i32"
    );
    fs::write(&input, text).unwrap();
    let mut thenar = Command::new(env!("CARGO_BIN_EXE_thenar"));
    thenar.args(["-mtriple=thumbv7m-none-eabi", "-explain", NAME, "-explain-html"]).args([&page, &input]);
    assert!(thenar.status().unwrap().success());
    fs::write(&page, fs::read_to_string(&page).unwrap() + PROBE).unwrap();

    let mut browser = Command::new("chromium");
    browser.args(["--headless", "--no-sandbox", "--disable-gpu", "--window-size=1400,900", "--dump-dom"]);
    browser.args(["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]);
    browser.arg(format!("--user-data-dir={}", folder.path().join("profile").display())).arg(&page);
    let output = browser.output().expect("Debian's `chromium` must be installed");
    let shown = String::from_utf8_lossy(&output.stdout);
    assert!(shown.contains("<body>failed: []"), "{shown}\n{}", String::from_utf8_lossy(&output.stderr));
}
