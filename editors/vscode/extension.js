// Starts `isel lsp`, which must be on the PATH, for pattern files.
const { LanguageClient } = require("vscode-languageclient/node");

const client = new LanguageClient("isel", { command: "isel", args: ["lsp"] }, {
  documentSelector: [{ scheme: "file", language: "isle" }],
});

exports.activate = () => client.start();
exports.deactivate = () => client.stop();
