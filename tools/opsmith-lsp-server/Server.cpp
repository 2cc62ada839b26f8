// Keeps the text of each open document, and hands each request to the file that answers it.
//
// Nothing else is kept: each answer is worked out from the text again.
#include "tools/opsmith-lsp-server/Server.h"
#include "tools/opsmith-lsp-server/Completion.h"
#include "tools/opsmith-lsp-server/Errors.h"
#include "tools/opsmith-lsp-server/Navigation.h"
#include "llvm/Support/LSP/Transport.h"
#include <poll.h>

using namespace llvm;

namespace opsmith::server {
namespace {

/// Standard input. It calls `onIdle` whenever it is about to wait for the editor's next message.
class Input : public lsp::JSONTransportInput {
public:
  explicit Input(std::function<void()> onIdle) : onIdle(std::move(onIdle)) {
    // `poll` would not see a message that is already in the C library's buffer.
    std::setvbuf(stdin, nullptr, _IONBF, 0);
  }

  bool hasError() const override { return file.hasError(); }
  bool isEndOfInput() const override { return file.isEndOfInput(); }
  LogicalResult readDelimitedMessage(std::string &json) override {
    return file.readDelimitedMessage(json);
  }
  LogicalResult readStandardMessage(std::string &json) override {
    if (pollfd request{fileno(stdin), POLLIN, 0}; poll(&request, 1, /*timeout=*/0) == 0)
      onIdle();
    return file.readStandardMessage(json);
  }

private:
  lsp::JSONTransportInputOverFile file{stdin};
  std::function<void()> onIdle;
};

class Server {
public:
  explicit Server(bool indentsJson)
      : transport(std::make_unique<Input>([this] { checkChanged(); }), outs(), indentsJson) {}

  LogicalResult run();

private:
  struct OpenFile {
    Document document;
    int64_t version;
    bool isChecked = false;
  };

  void initialize(const lsp::InitializeParams &params, lsp::Callback<json::Value> reply);
  void shutDown(const lsp::NoParams &, lsp::Callback<std::nullptr_t> reply) {
    isShutDown = true;
    reply(nullptr);
  }

  void open(const lsp::DidOpenTextDocumentParams &params);
  void change(const lsp::DidChangeTextDocumentParams &params);
  void close(const lsp::DidCloseTextDocumentParams &params);
  void checkChanged();

  const Document *find(const lsp::TextDocumentIdentifier &identifier) const;
  /// Replies with what `answer` says for a document and a cursor in it.
  template <auto answer, typename Result>
  void answerAtCursor(const lsp::TextDocumentPositionParams &params, lsp::Callback<Result> reply) {
    const Document *document = find(params.textDocument);
    reply(document ? answer(*document, document->pointerTo(params.position)) : Result());
  }
  void listReferences(const lsp::ReferenceParams &params,
                      lsp::Callback<std::vector<lsp::Location>> reply);
  void listOutline(const lsp::DocumentSymbolParams &params,
                   lsp::Callback<std::vector<lsp::DocumentSymbol>> reply);

  lsp::JSONTransport transport;
  lsp::MessageHandler handler{transport};
  lsp::OutgoingNotification<lsp::PublishDiagnosticsParams> publish =
      handler.outgoingNotification<lsp::PublishDiagnosticsParams>(
          "textDocument/publishDiagnostics");
  StringMap<OpenFile> files; ///< By path.
  bool isShutDown = false;
};

} // namespace

LogicalResult Server::run() {
  handler.method("initialize", this, &Server::initialize);
  handler.method("shutdown", this, &Server::shutDown);
  handler.notification("textDocument/didOpen", this, &Server::open);
  handler.notification("textDocument/didChange", this, &Server::change);
  handler.notification("textDocument/didClose", this, &Server::close);
  handler.method("textDocument/definition", this,
                 &Server::answerAtCursor<findDefinitions, std::vector<lsp::Location>>);
  handler.method("textDocument/hover", this,
                 &Server::answerAtCursor<findHover, std::optional<lsp::Hover>>);
  handler.method("textDocument/completion", this,
                 &Server::answerAtCursor<findCompletions, lsp::CompletionList>);
  handler.method("textDocument/references", this, &Server::listReferences);
  handler.method("textDocument/documentSymbol", this, &Server::listOutline);
  if (Error error = transport.run(handler)) {
    lsp::Logger::error("cannot read from the editor: {0}", toString(std::move(error)));
    return failure();
  }
  return success(isShutDown);
}

void Server::initialize(const lsp::InitializeParams &params, lsp::Callback<json::Value> reply) {
  json::Object capabilities{
      {"textDocumentSync",
       json::Object{{"openClose", true},
                    {"change", static_cast<int>(lsp::TextDocumentSyncKind::Full)}}},
      {"completionProvider",
       json::Object{{"triggerCharacters", {"@", "%", "^", ".", "(", "[", "<", ",", ":", " "}}}},
      {"definitionProvider", true},
      {"referencesProvider", true},
      {"hoverProvider", true},
      // The outline has the form that the protocol calls hierarchical, which old editors lack.
      {"documentSymbolProvider", params.capabilities.hierarchicalDocumentSymbol}};
  reply(json::Object{{"serverInfo", json::Object{{"name", "opsmith-lsp-server"}}},
                     {"capabilities", std::move(capabilities)}});
}

//===--- Documents --------------------------------------------------------===//

void Server::open(const lsp::DidOpenTextDocumentParams &params) {
  const lsp::TextDocumentItem &item = params.textDocument;
  files.insert_or_assign(item.uri.file(), OpenFile{Document(item.uri, item.text), item.version});
  checkChanged();
}

/// Each change has the whole text. It is checked only once no message waits, so that a file whose
/// check takes longer than a keystroke does not make the server fall further and further behind.
void Server::change(const lsp::DidChangeTextDocumentParams &params) {
  const auto &[uri, version] = params.textDocument;
  auto file = files.find(uri.file());
  if (file != files.end() && !params.contentChanges.empty())
    file->second = {Document(uri, params.contentChanges.back().text), version};
}

/// An editor shows a file's errors until it is sent an empty list.
void Server::close(const lsp::DidCloseTextDocumentParams &params) {
  auto file = files.find(params.textDocument.uri.file());
  if (file == files.end())
    return;
  publish({params.textDocument.uri, file->second.version});
  files.erase(file);
}

void Server::checkChanged() {
  for (OpenFile &file : make_second_range(files)) {
    if (std::exchange(file.isChecked, true))
      continue;
    lsp::PublishDiagnosticsParams errors(file.document.getUri(), file.version);
    errors.diagnostics = findErrors(file.document);
    publish(errors);
  }
}

//===--- Requests ---------------------------------------------------------===//

const Document *Server::find(const lsp::TextDocumentIdentifier &identifier) const {
  auto file = files.find(identifier.uri.file());
  return file == files.end() ? nullptr : &file->second.document;
}

void Server::listReferences(const lsp::ReferenceParams &params,
                            lsp::Callback<std::vector<lsp::Location>> reply) {
  const Document *document = find(params.textDocument);
  reply(document ? findReferences(*document, document->pointerTo(params.position),
                                  params.context.includeDeclaration)
                 : std::vector<lsp::Location>());
}

void Server::listOutline(const lsp::DocumentSymbolParams &params,
                         lsp::Callback<std::vector<lsp::DocumentSymbol>> reply) {
  const Document *document = find(params.textDocument);
  reply(document ? findOutline(*document) : std::vector<lsp::DocumentSymbol>());
}

LogicalResult serve(bool indentsJson) { return Server(indentsJson).run(); }

} // namespace opsmith::server
