#pragma once

#include <array>
#include <memory>
#include <optional>

#include "session/session.h"
#include "session/version_contents.h"
#include "session/versions.h"

namespace takt::session {

// Two versions of some code, both open.
class Comparison {
  std::array<Survey, 2> surveys_;  // Opening the versions fills them in.

 public:
  // Where only one is source code, compiler flags are for that one alone.
  Comparison(const Request& old_request, const Request& new_request);

  // The arguments are VersionsReport's. It shows its progress on a terminal. Call it once.
  VersionsReport compare(std::optional<double> fail_above, bool all, NestDetail nests);

  const Session before;
  const Session after;

 private:
  Version unpredicted_before_;
  Version unpredicted_after_;
  InputOptions selection_;
  std::shared_ptr<const Profile> profile_;
};

}  // namespace takt::session
