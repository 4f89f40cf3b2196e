//! `isel lsp`, driven through the protocol as an editor drives it.

use std::collections::HashMap;
use std::io::BufReader;
use std::process::{Child, ChildStdout, Command, Stdio};

use lsp_server::{Message, Notification, Request, ResponseError};
use serde_json::{Value, json};

const RULES: &str = "\
// 𝄞 takes two UTF-16 units.
/// Twice a word.
rule twice: (shl word 1) => (ADD word word);
inst NOT(rd: out GPR, rn: GPR) requires HasDivide { cycles 3; form Short \"𝄞 {rd}, {rn}\" = 1111111111 rd rn; twin SUB; }
rule minus: (sub left right) => (SUB left right);
";

struct Editor {
    server: Child,
    replies: BufReader<ChildStdout>,
    _folder: tempfile::TempDir,
    /// Of the one open document, which is never saved.
    uri: String,
    text: String,
    diagnostics: HashMap<String, Value>,
}

impl Editor {
    fn open(text: &str) -> Editor {
        let folder = tempfile::Builder::new().prefix("é patterns").tempdir().unwrap();
        std::fs::copy("tests/toy/toy.isle", folder.path().join("toy.isle")).unwrap();
        let uri = format!("file://{}/rules.isle", folder.path().display()).replace("é ", "%c3%a9%20");
        let mut command = Command::new(env!("CARGO_BIN_EXE_isel"));
        let mut server = command.arg("lsp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let replies = BufReader::new(server.stdout.take().unwrap());
        let mut editor =
            Editor { server, replies, _folder: folder, uri, text: text.into(), diagnostics: HashMap::new() };
        let answer = editor.request("initialize", json!({ "capabilities": {} })).unwrap();
        assert_eq!(answer["capabilities"]["hoverProvider"], true);
        editor.notify("initialized", json!({}));
        editor.notify("textDocument/didOpen", json!({ "textDocument": { "uri": editor.uri, "text": text } }));
        editor
    }

    fn notify(&mut self, method: &str, parameters: Value) {
        Message::from(Notification::new(method.into(), parameters)).write(self.server.stdin.as_mut().unwrap()).unwrap();
    }

    fn request(&mut self, method: &str, parameters: Value) -> Result<Value, ResponseError> {
        Message::from(Request::new(1.into(), method.into(), parameters))
            .write(self.server.stdin.as_mut().unwrap())
            .unwrap();
        loop {
            match Message::read(&mut self.replies).unwrap().expect("the server is alive") {
                Message::Response(response) => return response.response_result,
                Message::Notification(Notification { params, .. }) => {
                    self.diagnostics.insert(params["uri"].as_str().unwrap().into(), params["diagnostics"].clone());
                }
                Message::Request(request) => panic!("unexpected {request:?}"),
            }
        }
    }

    fn change(&mut self, text: &str) {
        self.text = text.into();
        self.notify(
            "textDocument/didChange",
            json!({ "textDocument": { "uri": self.uri }, "contentChanges": [{ "text": text }] }),
        );
    }

    /// Asks about the place directly after the first `after`.
    fn ask(&mut self, method: &str, after: &str) -> Value {
        let before = &self.text[..self.text.find(after).unwrap() + after.len()];
        let (line, character) =
            (before.matches('\n').count(), before.rsplit('\n').next().unwrap().encode_utf16().count());
        let parameters = json!({
            "textDocument": { "uri": self.uri }, "position": { "line": line, "character": character },
            "context": { "includeDeclaration": false },
        });
        self.request(&format!("textDocument/{method}"), parameters).unwrap()
    }

    /// Each location as its file's name and its line, from 0.
    fn places(&mut self, method: &str, after: &str) -> Vec<String> {
        let place = |it: &Value| {
            format!("{}:{}", it["uri"].as_str().unwrap().rsplit('/').next().unwrap(), it["range"]["start"]["line"])
        };
        self.ask(method, after).as_array().unwrap().iter().map(place).collect()
    }

    /// The document's diagnostics, which the server publishes before it answers.
    fn mistakes(&mut self) -> Vec<Value> {
        self.ask("hover", "");
        self.diagnostics[&self.uri].as_array().unwrap().clone()
    }

    fn labels(&mut self, after: &str) -> Vec<String> {
        self.ask("completion", after)
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["label"].as_str().unwrap().into())
            .collect()
    }

    fn close(mut self) {
        self.request("shutdown", Value::Null).unwrap();
        self.notify("exit", Value::Null);
        assert!(self.server.wait().unwrap().success());
    }
}

fn toy_line(start: &str) -> String {
    let text = std::fs::read_to_string("tests/toy/toy.isle").unwrap();
    format!("toy.isle:{}", text.lines().position(|line| line.trim().starts_with(start)).unwrap())
}

#[test]
fn diagnostics_follow_the_typing() {
    let mut editor = Editor::open(RULES);
    assert_eq!(editor.mistakes(), [] as [Value; 0]);
    editor.change(&RULES.replace("twin SUB", "twin SUBB").replace('\n', "\r\n"));
    let mistakes = editor.mistakes();
    assert_eq!(mistakes.len(), 1);
    assert_eq!(mistakes[0]["message"], "unknown instruction `SUBB`\nhelp: did you mean `SUB`?");
    assert_eq!(mistakes[0]["range"]["start"], json!({ "line": 3, "character": 114 }));
    editor.change(&RULES.replace("(SUB left right)", "(SUB left left)"));
    assert!(editor.mistakes()[0]["message"].as_str().unwrap().starts_with("`right` is never used"));
    editor.change(RULES);
    assert_eq!(editor.mistakes(), [] as [Value; 0]);
    editor.close();
}

#[test]
fn definitions_and_references_reach_through_families_and_files() {
    let mut editor = Editor::open(&format!("{RULES}rule broken: (add x"));
    assert_eq!(editor.places("definition", "(AD"), [toy_line("inst $Name$Suffix")]);
    assert_eq!(editor.places("definition", "twin SU"), [toy_line("inst $Name$Suffix")]);
    assert_eq!(editor.places("definition", "requires HasD"), [toy_line("feature HasDivide")]);
    assert_eq!(editor.places("definition", "(SUB le"), ["rules.isle:4"]);
    assert!(editor.places("definition", "(sh")[0].starts_with("nodes.isle:"));
    assert_eq!(editor.places("references", "(SU"), ["rules.isle:3", "rules.isle:4"]);
    assert_eq!(editor.places("references", "(shl wo"), ["rules.isle:2", "rules.isle:2"]);
    editor.close();
}

#[test]
fn hover_gives_encoding_cost_and_cores() {
    let mut editor = Editor::open(RULES);
    let text = editor.ask("hover", "inst NO")["contents"]["value"].to_string();
    for part in ["1111111111 rd rn", "2 bytes", "Cycles: 3", "requires `HasDivide`", "Cores: all"] {
        assert!(text.contains(part), "{part} in {text}");
    }
    assert!(editor.ask("hover", "rule tw")["contents"]["value"].to_string().contains("Twice a word."));
    editor.close();
}

#[test]
fn completion_suits_its_place() {
    let mut editor = Editor::open(&format!("{RULES}const C = Condition.\ndefm \nru"));
    assert_eq!(editor.labels("Condition."), ["al", "eq", "hs", "lo", "ne"]);
    assert_eq!(editor.labels("defm "), ["Binary", "Three"]);
    assert!(editor.labels("defm \nru").contains(&"rule".into()));
    let in_rule = editor.labels("(SUB l");
    assert!(["left", "ADDX", "halved"].iter().all(|name| in_rule.contains(&name.to_string())));
    assert!(!in_rule.contains(&"word".into()));
    editor.close();
}

#[test]
fn formatting_replaces_the_text_and_strange_requests_do_no_harm() {
    let mut editor = Editor::open("const  A=1 ;");
    assert_eq!(editor.ask("formatting", "")[0]["newText"], "const A = 1;\n");
    assert!(editor.request("textDocument/rename", json!({})).is_err());
    assert_eq!(editor.request("textDocument/hover", json!(7)).unwrap(), Value::Null);
    let far = json!({ "textDocument": { "uri": editor.uri }, "position": { "line": 99, "character": 99 } });
    assert_eq!(editor.request("textDocument/hover", far).unwrap(), Value::Null);
    editor.close();
}
