# What the checks of Ulna's packages and ports share. They start in the repository's root, and get a scratch folder.
set -euo pipefail
root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
shared=$root/../shared
shapes=$root/build/shapes
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$root"
# As the presets do, so that ccache serves build folders that lie equally deep.
export CCACHE_BASEDIR=$root

fail() { echo "$0: $*" >&2 && exit 1; }

# quietly COMMAND...: shows the output only if the command fails.
quietly() { "$@" >"$scratch/log" 2>&1 || { cat "$scratch/log" >&2 && fail "failed: $*"; }; }

# says TEXT COMMAND...: the command succeeds, and prints the text.
says() {
  quietly "${@:2}"
  grep -qF -- "$1" "$scratch/log" || fail "${*:2} does not say \"$1\", but: $(cat "$scratch/log")"
}

# refuses TEXT COMMAND...: the command ends with status 1, and prints the text.
refuses() {
  local status=0
  "${@:2}" >"$scratch/log" 2>&1 || status=$?
  ((status == 1)) && grep -qF -- "$1" "$scratch/log" ||
    fail "${*:2} should refuse with \"$1\", but ends with $status and: $(cat "$scratch/log")"
}

# build PRESET TARGET...
build() {
  quietly cmake --preset "$1"
  quietly cmake --build --preset "$1" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" --target "${@:2}"
}

# The one option that a build must share with the release build, for ccache to serve it.
as_release() { echo "-D$(grep -s ^ULNA_WERROR: build/release/CMakeCache.txt || echo ULNA_WERROR=OFF)"; }

# The quick start's model.
train_shapes() { [[ $shapes/model.onnx -nt examples/shapes/train.py ]] || quietly /usr/bin/python3 examples/shapes/train.py "$shapes"; }

# sees_a_star ULNA...
sees_a_star() { says star "$@" run "$shapes/model.onnx" -i "$shapes/star.png" --labels "$shapes/labels.txt" --top 1; }

# passes_shared "ULNA" FOLDER...: the folders are inside ../shared. Magika is left to tests/models/test_shared.py, since
# its stored output is too far from the exact one.
passes_shared() {
  [[ -d $shared ]] || { echo "Skipped ${*:2}, since there is no ../shared" && return; }
  local folders=("${@:2}")
  mapfile -t folders < <(find "${folders[@]/#/$shared/}" -name case.json -not -path '*/magika-*' -printf '%h\n')
  /usr/bin/python3 "$shared/check-models" "$1" "${folders[@]}"
}

# exports LIBRARY: the names that it gives to others, without their versions.
exports() {
  local table=--extern-only
  [[ $1 == *.a ]] || table=--dynamic
  nm $table --defined-only --demangle --format=just-symbols "$1" | sed 's/@.*//' | grep -v '^ULNA_[0-9.]*$' | sort -u
}

# pip_install PYTHON WHAT...: installs into a new virtual environment outside the checkout, and uses the package and the
# command from there.
pip_install() {
  local venv=$scratch/venv
  rm -rf "$venv"
  quietly "$1" -m venv "$venv"
  (cd "$scratch" && quietly "$venv/bin/pip" install --no-compile "${@:2}")
  sees_a_star "$venv/bin/ulna"
  quietly "$venv/bin/ulna" run "$shapes/model.onnx" -i "$shapes/star.png" --output picture -o "$scratch"
  says "class 3" "$venv/bin/python" -I tests/packages/use_ulna.py "$shapes/model.onnx" "$scratch/output_0.npy"
}

# sees_green PROGRAM: for the examples that classify a photo. Its model names the brightest channel.
sees_green() {
  [[ -e $scratch/colours.onnx ]] || /usr/bin/python3 - "$scratch" <<'PYTHON'
import sys
import onnx
from onnx import TensorProto, helper
from PIL import Image

x = helper.make_tensor_value_info("x", TensorProto.UINT8, [1, 8, 8, 3])
y = helper.make_tensor_value_info("y", TensorProto.UINT8, [1, 3])
graph = helper.make_graph([helper.make_node("ReduceMax", ["x"], ["y"], axes=[1, 2], keepdims=0)], "colours", [x], [y])
onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)]), f"{sys.argv[1]}/colours.onnx")
Image.new("RGB", (20, 10), (40, 200, 90)).save(f"{sys.argv[1]}/photo.png")
PYTHON
  says green "$1" "$scratch/colours.onnx" "$scratch/photo.png" <(printf '%s\n' red green blue)
  refuses "no-such-model: cannot open" "$1" no-such-model "$scratch/photo.png" /dev/null
}
