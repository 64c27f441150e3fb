#pragma once

#include <cstddef>
#include <string>

#include "audit/audit.h"

namespace takt {

// How many results agree with the model, and how many do not.
std::string audit_verdicts(const Audit& audit);
// Lists at most `worst` disagreements of each audit.
std::string audit_text(const Audits& audits, std::size_t worst);
std::string audit_json(const Audits& audits);

// llvm-exegesis's columns, with a blank line after each cluster.
std::string clusters_csv(const Audits& audits, bool with_noise);

// A page with the classes that disagree with the model, the unstable ones and what failed.
void write_audit_page(const std::string& path, const Audits& audits, bool only_unstable);

}  // namespace takt
