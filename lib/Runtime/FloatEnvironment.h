// Keeps the caller's rounding mode, flush-to-zero and traps out of a model.

#ifndef QOPT_RUNTIME_FLOATENVIRONMENT_H
#define QOPT_RUNTIME_FLOATENVIRONMENT_H

#include <cfenv>

namespace qopt::runtime {

/// Gives the thread IEEE's defaults for as long as it lives.
class DefaultFloatEnvironment {
public:
  DefaultFloatEnvironment() {
    fegetenv(&saved);
    fesetenv(FE_DFL_ENV);
  }
  ~DefaultFloatEnvironment() { fesetenv(&saved); }
  DefaultFloatEnvironment(const DefaultFloatEnvironment &) = delete;
  DefaultFloatEnvironment &operator=(const DefaultFloatEnvironment &) = delete;

private:
  fenv_t saved;
};

} // namespace qopt::runtime

#endif // QOPT_RUNTIME_FLOATENVIRONMENT_H
