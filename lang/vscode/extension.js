// Starts `bauml lsp` for .bauml files. Every feature is the server's.

const vscode = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

/** @type {import("vscode-languageclient/node").LanguageClient | undefined} */
let client;

/** @returns {Promise<void>} */
async function start() {
  const command = vscode.workspace.getConfiguration("bauml").get("path", "") || "bauml";
  // Other schemes, such as Git's old versions in a diff, are no part of the workspace.
  const documentSelector = ["file", "untitled"].map((scheme) => ({ scheme, language: "bauml" }));
  client = new LanguageClient("bauml", "BAUML", { command, args: ["lsp"] }, { documentSelector });
  try {
    await client.start();
  } catch {
    vscode.window.showErrorMessage(`Cannot run "${command} lsp". Install bauml, or give its path in the setting bauml.path.`);
  }
}

/** @returns {Promise<void>} */
async function deactivate() {
  if (client?.isRunning()) await client.stop();
}

/**
 * @param {vscode.ExtensionContext} context
 * @returns {Promise<void>}
 */
function activate(context) {
  context.subscriptions.push(
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration("bauml.path")) deactivate().then(start, start);
    }),
  );
  return start();
}

module.exports = { activate, deactivate };
