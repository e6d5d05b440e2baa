#include <exception>

#include "mcp/database_service.h"
#include "mcp/notes_service.h"
#include "mcp/server.h"
#include "shell/output.h"
#include "shell/process.h"

namespace skerry::mcp {
namespace {

void run_server(std::span<char* const> arguments) {
  shell::prepare_process();
  const Settings settings = parse_settings(arguments);
  if (settings.wants_help) {
    shell::Output().write_now(usage_text());
  } else if (settings.serves_notes) {
    serve(notes_service(settings));
  } else {
    GuardedDatabase database(settings);
    serve(database_service(database));
  }
}

}  // namespace
}  // namespace skerry::mcp

int main(int argc, char** argv) {
  using skerry::shell::print_diagnostic;
  try {
    skerry::mcp::run_server({argv + 1, argv + argc});
    return 0;
  } catch (const skerry::mcp::UsageError& error) {
    print_diagnostic(std::string("Error: ") + error.what() + "; see skerry mcp --help");
    return 2;
  } catch (const std::exception& error) {
    print_diagnostic(std::string("Error: ") + error.what());
    return 1;
  }
}
