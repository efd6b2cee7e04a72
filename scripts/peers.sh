# shellcheck shell=bash disable=SC2034
# Sourced by the scripts that run other frameworks and tools. Each function installs one set of them under build/, unless
# it is there, and sets a variable to its Python.

need_pytorch() { pytorch=$(benchmarks/compare --install-only)/bin/python; }

need_chainer() {
  local client prefix=$PWD/build/chainer
  chainer=$prefix/bin/python
  ! "$chainer" -c 'import chainer, h5py' 2>/dev/null || return 0
  client=$(command -v micromamba mamba conda | head -n 1) || true
  "${client:?Chainer comes from conda-forge; install micromamba, mamba or conda}" create -y -q -p "$prefix" -c conda-forge \
    python=3.9 chainer=7.8.1 h5py 'numpy<1.24' 'setuptools<70' 'protobuf<4'
}

# A second copy of safetensors, without the rest, is for PyTorch's Python.
need_format_tools() {
  local prefix=$PWD/build/formats
  formats=$prefix/bin/python
  safetensors_alone=$prefix/alone
  need_packages python3-venv ruby
  [[ ! -d $safetensors_alone ]] || return 0
  python3 -m venv "$prefix"
  "$prefix/bin/pip" install --quiet numpy h5py ml_dtypes onnx onnxruntime safetensors
  "$prefix/bin/pip" install --quiet --no-deps --target "$safetensors_alone" safetensors
}

# write_file_fixtures FOLDER: runs the scripts in that copy of tests/serializers/fixtures, which write beside themselves.
write_file_fixtures() {
  "$chainer" "$1/from_chainer.py"
  PYTHONPATH=$safetensors_alone "$pytorch" "$1/from_pytorch.py"
  "$formats" "$1/from_numpy.py"
  "$formats" "$1/from_libraries.py"
  ruby "$1/from_ruby.rb"
}
