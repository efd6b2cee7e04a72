// Every differentiable transfer is one Exchange: this rank sends some variables to peers, and receives some.
//
// Both ranks of a pair wait for each other, so backward would deadlock unless each rank ran its exchanges in exactly
// the reverse order. Each Exchange therefore takes a token from the one before and makes a new one, which leaves the
// graph no other order.
#include <catena/autograd/function_node.hpp>
#include <catena/core/arithmetic.hpp>
#include <catena/core/creation.hpp>
#include <catena/distributed/model_parallel.hpp>

#include "autograd/backward_pass.hpp"
#include "distributed/transfers/handover.hpp"

namespace catena::distributed {

using namespace detail;

namespace {

// The transfers that no loss is tied to yet. They are numbered from the start of the program.
struct OpenChain {
  Variable close() {
    first = next;
    return std::exchange(token, {});
  }

  Variable anchor{zeros({}),
                  {.requires_grad = true}};  // backward would skip a first transfer with no living leaf behind it
  Variable token;
  std::int64_t first = 0;
  std::int64_t next = 0;
};

OpenChain& open_chain() {
  static auto* const chain = new OpenChain;  // never destroyed, like the job that its graph points to
  return *chain;
}

// The inputs are the token and the variables for `targets`. The outputs are the next token and those from `sources`.
class Exchange final : public FunctionNode {
 public:
  Exchange(const Job& job, std::string name, std::vector<int> targets, std::vector<int> sources, const Device& device,
           VariableSpan sent)
      : job_(job), name_(std::move(name)), targets_(std::move(targets)), sources_(std::move(sources)), device_(device) {
    for (const Variable& x : sent) gets_gradient_.push_back(is_recording_ && x.requires_grad());
  }

  std::string label() const override { return name_; }

  Arrays forward(const Arrays& inputs) override {
    std::map<int, Handover> own;
    for (std::size_t i = 0; i < targets_.size(); ++i) {
      const Array& x = inputs[static_cast<int>(i + 1)];
      own[targets_[i]] = {.sends = true, .array = x, .wants_gradient = gets_gradient_[i]};
      homes_.push_back(x.device());
    }
    for (const int source : sources_) own[source].receives = true;
    for (auto& [peer, side] : own) side.is_recording = is_recording_;
    const std::map<int, Handover> others = hand_over(job_, purpose(), own);

    for (std::size_t i = 0; i < targets_.size(); ++i)
      gets_gradient_[i] = gets_gradient_[i] && others.at(targets_[i]).is_recording;
    Arrays outputs{zeros({})};
    for (const int source : sources_) {
      outputs.push_back(others.at(source).array.to(device_));
      owes_gradient_.push_back(is_recording_ && others.at(source).wants_gradient);
    }
    if (is_recording_) number_ = open_chain().next++;
    return outputs;
  }

  void backward(BackwardContext& context) override {
    if (thread_context.modes.enable_backprop)
      fail<GradientError>("{}: a transfer between ranks has no second derivative", name_);
    OpenChain& chain = open_chain();
    if (number_ >= chain.first) {
      const bool is_newest = number_ + 1 == chain.next;
      chain.close();
      if (!is_newest)
        fail<GradientError>(
            "{}: the loss does not depend on this rank's later transfers; pass it through distributed::connect before "
            "backward",
            name_);
    }

    const double scale = BackwardPass::loss_scale(context);
    std::map<int, Handover> own;
    for (std::size_t i = 0; i < sources_.size(); ++i) {
      const Variable& gradient = context.grad_output(static_cast<int>(i + 1));
      if (owes_gradient_[i])
        own[sources_[i]] = {
            .sends = true, .array = gradient.defined() ? gradient.array() : Array(), .loss_scale = scale};
    }
    for (std::size_t i = 0; i < targets_.size(); ++i) {
      if (gets_gradient_[i]) own[targets_[i]].receives = true;
    }
    const std::map<int, Handover> others = hand_over(job_, "the backward of " + purpose(), own);

    context.set_grad(0, zeros({}));
    for (std::size_t i = 0; i < targets_.size(); ++i) {
      if (!context.needs_grad(static_cast<int>(i + 1))) continue;
      context.set_grad(static_cast<int>(i + 1),
                       gets_gradient_[i] ? rescaled(others.at(targets_[i]), scale, homes_[i]) : Variable());
    }
  }

 private:
  // Each rank's optimizer may have a loss scale of its own.
  static Variable rescaled(const Handover& received, double scale, const Device& device) {
    if (!received.array.defined()) return {};
    const Array gradient = received.array.to(device);
    return received.loss_scale == scale ? gradient : gradient * (scale / received.loss_scale);
  }

  std::string purpose() const { return name_ == "send" || name_ == "recv" ? "send or recv" : name_; }

  const Job& job_;
  std::string name_;
  std::vector<int> targets_;
  std::vector<int> sources_;
  Device device_;
  bool is_recording_ = thread_context.modes.enable_backprop;
  std::vector<Device> homes_;        // of the variables that were sent
  std::vector<bool> gets_gradient_;  // from each target
  std::vector<bool> owes_gradient_;  // to each source
  std::int64_t number_ = 0;
};

struct Connect final : FunctionNode {
  std::string label() const override { return "connect"; }
  Arrays forward(const Arrays& inputs) override { return {inputs[1].copy()}; }
  void backward(BackwardContext& context) override {
    context.set_grad(0, zeros({}));
    if (context.needs_grad(1)) context.set_grad(1, context.grad_output());
  }
};

// Returns the new token, and then the received variables.
Variables exchange_with(const Job& job, const std::string& name, const std::vector<int>& targets, VariableSpan sent,
                        const std::vector<int>& sources, const Device& device) {
  OpenChain& chain = open_chain();
  Variables inputs{chain.token.defined() ? chain.token : chain.anchor};
  for (const Variable& x : sent) {
    if (!x.defined()) fail<ValueError>("{}: a variable to send is undefined", name);
    inputs.push_back(x);
  }
  Variables outputs = apply_function(Exchange(job, name, targets, sources, device, sent), inputs);
  if (outputs[0].requires_grad()) chain.token = outputs[0];
  return outputs;
}

std::vector<int> other_ranks(const Job& job) {
  std::vector<int> others;
  for (int rank = 0; rank < job.size(); ++rank) {
    if (rank != job.rank()) others.push_back(rank);
  }
  return others;
}

// Sends `xs[i]` to each other rank i. If `receives` is set, it replaces each of those with what that rank has sent.
std::vector<Variable> deal(Job& job, const std::string& name, std::vector<Variable> xs, bool receives) {
  if (std::ssize(xs) != job.size())
    fail<ValueError>("{}: there are {} variables for {} ranks", name, xs.size(), job.size());
  const Variable own = xs[static_cast<std::size_t>(job.rank())];
  if (!own.defined()) fail<ValueError>("{}: a variable to send is undefined", name);
  const std::vector<int> others = other_ranks(job);
  Variables sent;
  for (const int rank : others) sent.push_back(xs[static_cast<std::size_t>(rank)]);
  const Variables outputs =
      exchange_with(job, name, others, sent, receives ? others : std::vector<int>(), own.device());
  for (std::size_t i = 0; receives && i < others.size(); ++i)
    xs[static_cast<std::size_t>(others[i])] = outputs[static_cast<int>(i + 1)];
  // This rank's own variable depends on the exchange as the others do, so that a loss that uses only it is tied too.
  xs[static_cast<std::size_t>(job.rank())] = apply_function(Connect(), {outputs[0], own})[0];
  return xs;
}

Variable deal_from(Job& job, const std::string& name, const std::vector<Variable>& xs, int root, const Device& device) {
  job.check_rank(name + ": the root", root);
  job.meet(format("{} from rank {}", name, root)).cards();
  if (job.rank() != root) return exchange_with(job, name, {}, {}, {root}, device)[1];
  return deal(job, name, xs, false)[static_cast<std::size_t>(root)];
}

const Job& job_with_peer(const std::string& name, const Communicator& communicator, int rank) {
  const Job& job = Communicators::job(communicator);
  job.check_rank(name + ": the rank", rank);
  if (rank == job.rank()) fail<ValueError>("{}: rank {} is this process itself", name, rank);
  return job;
}

}  // namespace

Variable send(const Variable& x, const Communicator& communicator, int rank) {
  return exchange_with(job_with_peer("send", communicator, rank), "send", {rank}, {x}, {}, {})[0];
}

Variable recv(const Communicator& communicator, int rank, const Device& device) {
  return exchange_with(job_with_peer("recv", communicator, rank), "recv", {}, {}, {rank}, device)[1];
}

Variable bcast(const Variable& x, const Communicator& communicator, int root) {
  return deal_from(Communicators::job(communicator), "bcast",
                   std::vector(static_cast<std::size_t>(communicator.size()), x), root,
                   x.defined() ? x.device() : Device());
}

Variable scatter(const std::vector<Variable>& xs, const Communicator& communicator, int root, const Device& device) {
  return deal_from(Communicators::job(communicator), "scatter", xs, root, device);
}

std::vector<Variable> allgather(const Variable& x, const Communicator& communicator) {
  Job& job = Communicators::job(communicator);
  job.meet("allgather of variables").cards();
  return deal(job, "allgather", std::vector(static_cast<std::size_t>(job.size()), x), true);
}

std::vector<Variable> alltoall(const std::vector<Variable>& xs, const Communicator& communicator) {
  Job& job = Communicators::job(communicator);
  job.meet("alltoall").cards();
  return deal(job, "alltoall", xs, true);
}

Variable connect(const Variable& loss) {
  Variable tied = loss.defined() ? loss : zeros({});
  if (!thread_context.modes.enable_backprop || !open_chain().token.defined()) return tied;
  return apply_function(Connect(), {open_chain().close(), tied})[0];
}

}  // namespace catena::distributed
