#include "formats/compose/local_response.hpp"

#include "graph/ops/conv.hpp"

namespace ulna::compose {

ValueId normalize_locally(const Composer& c, ValueId x, const LocalResponse& response) {
  using B = Binary::Kind;
  const Pool average{.kind = Pool::Kind::Average,
                     .kernel = Ints::filled(response.within_channel ? 2 : 1, 2 * response.radius + 1),
                     .window = {.padding = Padding::SameUpper},
                     .count_padding = true};
  const ValueId squares = c.unary(Unary::Kind::Square, x);
  const ValueId means =
      response.within_channel
          ? c.add(average, {squares})
          : c.reshape_to(c.add(average, {c.unsqueeze(c.add(Flatten{-1}, {squares}), {-1})}), c.shape(x));
  const ValueId scaled =
      c.with_scalar(B::Mul, means, response.alpha * static_cast<double>(element_count(average.kernel)));
  return c.binary(B::Mul, x, c.with_scalar(B::Pow, c.with_scalar(B::Add, scaled, response.bias), -response.beta));
}

}  // namespace ulna::compose
