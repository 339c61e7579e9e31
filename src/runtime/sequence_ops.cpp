#include "runtime/host.hpp"

namespace ulna {

void run_sequence_op(const HostCall& call) { unsupported("the runtime cannot run {}", call.node.op.name()); }

}  // namespace ulna
