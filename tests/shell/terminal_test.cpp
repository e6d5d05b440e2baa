// Types at the shell through a pseudo-terminal.

#include <gtest/gtest.h>
#include <poll.h>
#include <pty.h>
#include <termios.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <utility>

#include "runner/scratch_folder.h"
#include "runner/shell_process.h"

namespace skerry::runner {
namespace {

constexpr int kPatienceMs = 20'000;

class Terminal {
 public:
  explicit Terminal(const std::filesystem::path& home) {
    winsize size{24, 100, 0, 0};
    child_ = forkpty(&descriptor_, nullptr, nullptr, &size);
    if (child_ < 0) throw std::system_error(errno, std::generic_category(), "forkpty");
    if (child_ == 0) {
      setenv("HOME", home.c_str(), 1);
      setenv("TERM", "xterm", 1);
      unsetenv("SKERRY_HISTORY");
      become_shell(home, {":memory:"});
    }
    wait_for_prompt("skerry> ");
  }
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;
  ~Terminal() {
    if (child_ > 0) {
      kill(child_, SIGKILL);
      wait_for_exit(child_);
    }
    close(descriptor_);
  }

  void type(std::string_view keys) const {
    if (write(descriptor_, keys.data(), keys.size()) < 0) throw std::runtime_error("the shell is gone");
  }

  /// Returns what was shown up to and including `text`.
  std::string wait_for(std::string_view text) {
    while (screen_.find(text) == std::string::npos) {
      pollfd readable{descriptor_, POLLIN, 0};
      std::array<char, 4096> bytes{};
      const ssize_t size =
          poll(&readable, 1, kPatienceMs) == 1 ? read(descriptor_, bytes.data(), bytes.size()) : 0;
      if (size <= 0) throw std::runtime_error("never saw '" + std::string(text) + "' in: " + screen_);
      screen_.append(bytes.data(), static_cast<size_t>(size));
    }
    std::string shown = screen_.substr(0, screen_.find(text) + text.size());
    screen_.erase(0, shown.size());
    return shown;
  }

  /// Types, and returns what was shown up to the next prompt.
  std::string enter(std::string_view keys, std::string_view prompt = "skerry> ") {
    type(keys);
    return wait_for_prompt(prompt);
  }

  int leave() {
    type("\x04");
    return wait_for_exit(std::exchange(child_, 0));
  }

 private:
  /// The prompt can appear a moment before the editor takes over the keys.
  std::string wait_for_prompt(std::string_view prompt) {
    std::string shown = wait_for(prompt);
    termios mode{};
    while (tcgetattr(descriptor_, &mode) == 0 && (mode.c_lflag & ICANON) != 0) usleep(1000);
    return shown;
  }

  pid_t child_ = 0;
  int descriptor_ = -1;
  std::string screen_;
};

class Interactive : public testing::Test {
 protected:
  ScratchFolder home_;
  Terminal terminal_{home_.path()};
};

TEST_F(Interactive, ContinuesAStatementAndBoxesItsResult) {
  terminal_.enter("SELECT 'é日'\r", "   ...> ");
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "│  a  │\r\n├─────┤\r\n│ é日 │", terminal_.enter("AS a;\r"));
  EXPECT_EQ(terminal_.leave(), 0);
}

TEST_F(Interactive, ControlCDropsTheStatement) {
  terminal_.enter("SELECT 'open\r", "   ...> ");
  terminal_.type("more");
  terminal_.wait_for("more");
  usleep(100'000);  // The signal only breaks off a read that has begun.
  terminal_.enter("\x03");
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "│ 42 ", terminal_.enter("SELECT 6 * 7;\r"));
  EXPECT_EQ(terminal_.leave(), 0);
}

TEST_F(Interactive, ControlCStopsEndlessRows) {
  terminal_.enter(".mode list\r");
  terminal_.type("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n;\r");
  terminal_.wait_for("\n1000\r");
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "interrupted", terminal_.enter("\x03"));
}

TEST_F(Interactive, ValuesCannotSteerTheTerminal) {
  terminal_.enter(".mode list\r");
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "␛[2J␇",
                      terminal_.enter("SELECT char(27) || '[2J' || char(7);\r"));
}

TEST_F(Interactive, HistoryIsPrivateAndOutlivesTheShell) {
  terminal_.enter("SELECT 6 * 7;\r");
  EXPECT_EQ(terminal_.leave(), 0);
  using std::filesystem::perms;
  EXPECT_EQ(status(home_.path() / ".skerry_history").permissions(), perms::owner_read | perms::owner_write);
  Terminal next(home_.path());
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "│ 42 ", next.enter("\x1b[A\r"));
}

}  // namespace
}  // namespace skerry::runner
