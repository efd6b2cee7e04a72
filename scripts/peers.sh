# shellcheck shell=bash disable=SC2034
# Sourced by the scripts that run other frameworks and tools. Each function installs one set of them under build/, unless
# it is there, and sets a variable to its Python.

need_pytorch() { pytorch=$(benchmarks/compare --install-only)/bin/python; }

# from_conda_forge NAME PACKAGES...: puts them in build/NAME, unless its Python can import NAME.
from_conda_forge() {
  local client
  ! "build/$1/bin/python" -c "import $1" 2>/dev/null || return 0
  client=$(command -v micromamba mamba conda | head -n 1) || true
  "${client:?$1 comes from conda-forge; install micromamba, mamba or conda}" create -y -q -p "$PWD/build/$1" -c conda-forge "${@:2}"
}

need_chainer() {
  chainer=$PWD/build/chainer/bin/python
  from_conda_forge chainer python=3.9 chainer=7.8.1 h5py 'numpy<1.24' 'setuptools<70' 'protobuf<4'
}

need_transformers() {
  transformers=$PWD/build/transformers/bin/python
  from_conda_forge transformers pytorch-cpu transformers timm pip psutil
  "$transformers" -m pip install --quiet --root-user-action=ignore --no-deps tokenizers==0.23.3 peft accelerate
  "$transformers" -m pip install --quiet --root-user-action=ignore onnx==1.24.0 onnxscript onnxruntime
}

# conda-forge's llama.cpp uses only SSE3, so this one is built for the processor. That takes several minutes.
need_llama_cpp() {
  llama_cpp=$PWD/build/llama_cpp/bin/python
  need_packages python3-venv
  [[ -x $llama_cpp ]] || python3 -m venv build/llama_cpp
  CMAKE_ARGS=-DLLAVA_BUILD=OFF "$llama_cpp" -m pip install --quiet --no-binary llama-cpp-python llama-cpp-python==0.3.38 \
    gguf safetensors ml_dtypes tokenizers==0.23.3
}

# fetch_published OWNER/MODEL/FILE...: downloads files of Hugging Face's hub to build/pretrained/MODEL/FILE.
fetch_published() {
  local file owner model path target
  for file in "$@"; do
    IFS=/ read -r owner model path <<<"$file"
    target=build/pretrained/$model/$path
    [[ -f $target ]] && continue
    curl --fail --location --silent --show-error --create-dirs --output "$target.part" \
      "https://huggingface.co/$owner/$model/resolve/main/$path"
    mv "$target.part" "$target"
  done
}

# A second copy of safetensors, without the rest, is for PyTorch's Python.
need_format_tools() {
  local prefix=$PWD/build/formats
  formats=$prefix/bin/python
  safetensors_alone=$prefix/alone
  need_packages python3-venv ruby graphviz
  [[ ! -d $safetensors_alone ]] || return 0
  python3 -m venv "$prefix"
  "$prefix/bin/pip" install --quiet numpy h5py ml_dtypes onnx==1.24.0 onnxruntime safetensors pillow tensorboard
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

need_jax() {
  jax=$PWD/build/jax/bin/python
  need_packages python3-venv
  [[ -x $jax ]] || python3 -m venv build/jax
  "$jax" -m pip install --quiet jax optax
}
