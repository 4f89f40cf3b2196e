//! The language server. A document's target is the folder that holds it, read with the editor's unsaved texts.

mod hover;
mod index;
mod place;

use std::collections::{BTreeMap, HashMap};
use std::error::Error;
use std::path::{Path, PathBuf};

use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use serde_json::{Value, json};

use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::model::Model;
use crate::syntax::{self, Unsaved};
use crate::{check, format, lint};
use index::Index;

// Numbers from the protocol's specification, version 3.17.
const SYNC_WHOLE_TEXT: u32 = 1;
const SEVERITY_ERROR: u32 = 1;
const COMPLETION_KEYWORD: u32 = 14;

/// What is known of one folder.
#[derive(Default)]
struct Target {
    /// A text has changed since the rest was made.
    is_stale: bool,
    index: Index,
    /// The last one that checked, so that hovering works while a line is half written.
    model: Option<Model>,
    /// The files for which the editor shows diagnostics.
    marked: Vec<PathBuf>,
}

struct Server<'c> {
    connection: &'c Connection,
    unsaved: Unsaved,
    /// How the editor spells each open document.
    uris: HashMap<PathBuf, String>,
    targets: BTreeMap<PathBuf, Target>,
}

/// Serves one editor on standard input and output, until it says to exit.
pub fn serve() -> Result<(), Box<dyn Error>> {
    let (connection, threads) = Connection::stdio();
    connection.initialize(json!({
        "textDocumentSync": { "openClose": true, "change": SYNC_WHOLE_TEXT, "save": true },
        "definitionProvider": true,
        "referencesProvider": true,
        "hoverProvider": true,
        "completionProvider": { "triggerCharacters": ["."] },
        "documentFormattingProvider": true,
    }))?;
    let mut server =
        Server { connection: &connection, unsaved: Unsaved::new(), uris: HashMap::new(), targets: BTreeMap::new() };
    for message in &connection.receiver {
        match message {
            Message::Request(request) if connection.handle_shutdown(&request)? => break,
            Message::Request(request) => {
                server.refresh()?;
                connection.sender.send(server.answer(request).into())?;
            }
            Message::Notification(notification) if notification.method == "exit" => {
                return Err("exit without shutdown".into());
            }
            Message::Notification(notification) => drop(server.note(&notification)),
            Message::Response(_) => {}
        }
        // Keystrokes that have piled up are checked once.
        if connection.receiver.is_empty() {
            server.refresh()?;
        }
    }
    drop(connection);
    Ok(threads.join()?)
}

fn document(parameters: &Value) -> Option<(&str, PathBuf)> {
    let uri = parameters["textDocument"]["uri"].as_str()?;
    Some((uri, place::path_of(uri)?))
}

impl Server<'_> {
    fn note(&mut self, notification: &Notification) -> Option<()> {
        let (parameters, (uri, path)) = (&notification.params, document(&notification.params)?);
        let text = match notification.method.as_str() {
            "textDocument/didOpen" => Some(parameters["textDocument"]["text"].as_str()?),
            "textDocument/didChange" => Some(parameters["contentChanges"].as_array()?.last()?["text"].as_str()?),
            "textDocument/didClose" => self.unsaved.remove(&path).and(None),
            "textDocument/didSave" => None,
            _ => return None,
        };
        self.unsaved.extend(text.map(|text| (path.clone(), text.to_owned())));
        self.uris.insert(path.clone(), uri.to_owned());
        // The prelude is part of every target and is none itself.
        let folder = path.parent().filter(|&folder| folder != place::prelude())?;
        self.targets.entry(folder.to_owned()).or_default().is_stale = true;
        Some(())
    }

    fn refresh(&mut self) -> Result<(), Box<dyn Error>> {
        for (folder, target) in self.targets.iter_mut().filter(|(_, target)| target.is_stale) {
            // A new file may not be on the disk yet.
            let open = self.unsaved.keys().filter(|path| path.parent() == Some(folder)).map(PathBuf::as_path);
            let mut paths: Vec<&Path> = open.collect();
            paths.sort();
            paths.extend(syntax::list(folder).is_ok().then_some(folder.as_path()));
            let declarations = syntax::expand(&paths, self.unsaved.clone());
            (target.is_stale, target.index) = (false, Index::new(&declarations));
            let mistakes = match check::check(declarations) {
                Ok(model) => {
                    let model = target.model.insert(model);
                    Diagnostics::in_order(&model.sources, lint::findings(model))
                        .iter()
                        .filter_map(|it| published(&model.sources, it, &self.uris))
                        .collect()
                }
                Err(found) => {
                    Vec::from_iter(found.list.iter().filter_map(|it| published(&found.sources, it, &self.uris)))
                }
            };
            let cleared =
                target.marked.iter().cloned().chain(paths.iter().filter(|&&it| it != folder).map(|&it| it.to_owned()));
            let mut by_file: BTreeMap<PathBuf, Vec<Value>> = cleared.map(|path| (path, Vec::new())).collect();
            target.marked = mistakes.iter().map(|mistake| mistake.0.clone()).collect();
            mistakes.into_iter().for_each(|(path, mistake)| by_file.entry(path).or_default().push(mistake));
            for (path, diagnostics) in by_file {
                let parameters = json!({ "uri": place::uri_of(&path, &self.uris), "diagnostics": diagnostics });
                self.connection
                    .sender
                    .send(Notification::new("textDocument/publishDiagnostics".into(), parameters).into())?;
            }
        }
        Ok(())
    }

    fn answer(&self, Request { id, method, params }: Request) -> Response {
        let result = match method.as_str() {
            "textDocument/definition" => self.locations(&params, |is_definition| is_definition),
            "textDocument/references" => self
                .locations(&params, |is_definition| !is_definition || params["context"]["includeDeclaration"] == true),
            "textDocument/hover" => self.hover(&params),
            "textDocument/completion" => self.completion(&params),
            "textDocument/formatting" => self.formatting(&params),
            _ => {
                return Response::new_err(id, ErrorCode::MethodNotFound as i32, format!("`{method}` is not supported"));
            }
        };
        Response::new_ok(id, result)
    }

    /// The target, and the index's file and the byte in it at which a request points.
    fn cursor(&self, parameters: &Value) -> Option<(&Target, usize, usize)> {
        let (_, path) = document(parameters)?;
        let mut targets = self.targets.get(path.parent()?).into_iter().chain(self.targets.values());
        let (target, file) = targets.find_map(|target| Some((target, target.index.file_number(&path)?)))?;
        Some((target, file, place::offset(&target.index.files[&file].text, &parameters["position"])?))
    }

    fn locations(&self, parameters: &Value, wanted: impl Fn(bool) -> bool) -> Option<Value> {
        let (target, file, offset) = self.cursor(parameters)?;
        let related = target.index.related(file, offset).into_iter().filter(|name| wanted(name.defines.is_some()));
        let spans: std::collections::BTreeSet<_> = related.map(|name| name.span).collect();
        Some(
            spans
                .into_iter()
                .map(|span| place::location(&target.index.files[&span.source], span, &self.uris))
                .collect(),
        )
    }

    fn hover(&self, parameters: &Value) -> Option<Value> {
        let (target, file, offset) = self.cursor(parameters)?;
        let text = hover::text(&target.index, target.model.as_ref(), file, offset)?;
        Some(json!({ "contents": { "kind": "markdown", "value": text } }))
    }

    fn completion(&self, parameters: &Value) -> Option<Value> {
        let (target, file, offset) = self.cursor(parameters)?;
        let (names, with_keywords) = target.index.completions(file, offset);
        let keywords = syntax::DECLARATIONS.iter().chain(syntax::FIELDS).filter(|_| with_keywords);
        let keywords: std::collections::BTreeSet<&str> = keywords.map(|keyword| keyword.0).collect();
        let names = names.into_iter().map(|(name, kind)| json!({ "label": name, "detail": kind }));
        Some(
            names
                .chain(keywords.into_iter().map(|word| json!({ "label": word, "kind": COMPLETION_KEYWORD })))
                .collect(),
        )
    }

    fn formatting(&self, parameters: &Value) -> Option<Value> {
        let old = self.unsaved.get(&document(parameters)?.1)?;
        let new = format::text(old).ok()?;
        let edit = (new != *old).then(|| json!({ "range": place::range(old, 0, old.len()), "newText": new }));
        Some(edit.into_iter().collect())
    }
}

/// A mistake as the protocol has it, with its file.
fn published(
    sources: &crate::source::Sources,
    mistake: &Diagnostic,
    uris: &HashMap<PathBuf, String>,
) -> Option<(PathBuf, Value)> {
    let locate = |span| {
        let (file, span) = sources.written(span);
        let file = place::Text::of(file);
        (place::location(&file, span, uris), file.path)
    };
    let (location, path) = locate(mistake.span?);
    let context = sources.trail(mistake.span?).map(|span| (span, "in this expansion")).chain(mistake.related);
    let related: Vec<Value> =
        context.map(|(span, message)| json!({ "location": locate(span).0, "message": message })).collect();
    let message = mistake.help.iter().fold(mistake.message.clone(), |message, help| format!("{message}\nhelp: {help}"));
    let diagnostic = json!({
        "range": location["range"], "severity": SEVERITY_ERROR, "source": "isel", "message": message,
        "relatedInformation": related,
    });
    Some((path, diagnostic))
}
