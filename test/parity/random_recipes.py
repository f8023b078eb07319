"""Writes a small recipe from a seed.

Its functions are all smooth. At a kink, rounding could choose another gradient.
"""

import random

FUNCTIONS = [
    "tanh({0})",
    "sigmoid({0})",
    "sin({0})",
    "erf({0})",
    "silu({0})",
    "gelu({0})",
    "softplus({0})",
    "rsqrt(1 + square({0}))",
    "log1p(square({0}))",
]
OPERATORS = [
    "{0} + {1}",
    "{0} - 0.5 * {1}",
    "{0} * tanh({1})",
    "{0} / (1 + square({1}))",
]
ALONG_AN_AXIS = [
    "softmax({0}, over {1})",
    "flip({0}, over {1})",
    "{0} - mean({0}, over {1})",
    "{0} * rsqrt(mean(square({0}), over {1}) + 0.1)",
    "where(index({1}) < 2, {0}, 0.5 * {0})",
]
REDUCTIONS = [
    "mean({0}, over {1})",
    "logsumexp({0}, over {1})",
    "pick({0}, 0, over {1})",
]
SIZES = [1, 2, 3, 4, 5, 8, 9, 17]

RECIPE = """
def layer block(x) {{
  {body}
}}

def model net(batch) {{
  dim vocab = 257, embed = {width}
  param table: [vocab, embed] = normal(0.5)
  use blocks[{depth}]: block()
  x = take(table, batch.ids, over vocab)
  for each in blocks {{ x = each(x) }}
  {head}
}}

model net {{ tokenizer = bytes, init = random, freeze = {frozen} }}
data prompt_response {{ train = "/absent", max_length = 48 }}
loss cross_entropy {{ normalize = {normalize} }}
optimizer sgd {{ lr = 0.01, momentum = 0.5, clip_norm = {clip} }}
train {{ steps = 2, batch = 3, micro_tokens = 100, seed = {seed} }}
checkpoint {{ every = 1, keep = all }}
"""
HEADS = [
    "return dot(x, table, over embed)",
    "param head: [embed, vocab] = normal(0.3)\n  return dot(x, head, over embed)",
]


class Block:
    """A layer's statements. Every value has `tokens`, and the axes noted for it."""

    def __init__(self, choices, width):
        self.random = choices
        self.lines = []
        self.sizes = {"embed": width}
        self.axes = {"x": ["embed"]}
        self.unused = ["x"]

    def add_axis(self, size=None):
        name = f"a{len(self.sizes)}"
        self.sizes[name] = size or self.random.choice(SIZES)
        self.lines.append(f"dim {name} = {self.sizes[name]}")
        return name

    def add_parameter(self, axes):
        name, order = f"p{len(self.lines)}", self.random.sample(axes, len(axes))
        self.lines.append(f"param {name}: [{', '.join(order)}] = normal(0.3)")
        return name

    def add_value(self, expression, axes):
        name = f"v{len(self.lines)}"
        self.lines.append(f"{name} = {expression}")
        self.axes[name] = axes
        self.unused.append(name)
        return name

    def use(self, names):
        name = self.random.choice(names)
        self.unused = [other for other in self.unused if other != name]
        return name

    def project(self, x, over, onto):
        weight = self.add_parameter(over + onto)
        if not over:
            return f"{x} * {weight}"
        return f"dot({x}, {weight}, over {', '.join(over)})"

    def add_attention(self, x):
        groups = self.random.choice([1, 2])
        heads = self.add_axis(groups * self.random.choice([1, 3]))
        shared, head = self.add_axis(groups), self.add_axis(self.random.choice([4, 8]))
        operands = []
        for axis in heads, shared, shared:
            flat = self.add_axis(self.sizes[axis] * self.sizes[head])
            product = self.project(x, self.axes[x], [flat])
            operands.append(f"split(tanh({product}), {flat} -> [{axis}, {head}])")
        self.add_value(f"attention({', '.join(operands)})", [heads, head])

    def add_reshape(self, x, axis, others):
        size = self.sizes[axis]
        factors = [factor for factor in range(2, size) if size % factor == 0]
        if others:
            merged = self.add_axis(size * self.sizes[others[0]])
            text = f"merge({x}, [{axis}, {others[0]}] -> {merged})"
            self.add_value(text, [merged, *others[1:]])
        elif factors:
            factor = self.random.choice(factors)
            parts = [self.add_axis(factor), self.add_axis(size // factor)]
            self.add_value(f"split({x}, {axis} -> [{', '.join(parts)}])", parts)
        else:
            self.add_value(f"flip({x}, over {axis})", [axis])

    def add_window(self, x, axis, others):
        window = self.add_axis()
        spare = self.sizes[axis] - self.sizes[window]
        start = self.random.randint(0, abs(spare))
        function = "slice" if spare >= 0 else "pad"
        text = f"{function}({x}, {axis} -> {window}, start = {start})"
        self.add_value(text, [*others, window])

    def add_statement(self):
        choose = self.random.choice
        x = self.use([name for name in self.axes if self.axes[name]][-3:])
        axes = self.axes[x]
        axis = choose(axes)
        others = [other for other in axes if other != axis]
        match self.random.randrange(11):
            case 0:
                self.add_value(choose(FUNCTIONS).format(x), axes)
            case 1 | 2:
                y = self.use([y for y in self.axes if len({*axes, *self.axes[y]}) <= 3])
                both = list(dict.fromkeys(axes + self.axes[y]))
                self.add_value(choose(OPERATORS).format(x, y), both)
            case 3:
                parameter = self.add_parameter(choose([[], [axis], axes]))
                self.add_value(choose(OPERATORS).format(x, parameter), axes)
            case 4 | 5:
                onto = [self.add_axis()]
                self.add_value(self.project(x, [axis], onto), others + onto)
            case 6:
                self.add_value(choose(ALONG_AN_AXIS).format(x, axis), axes)
            case 7:
                self.add_value(choose(REDUCTIONS).format(x, axis), others)
            case 8:
                self.add_reshape(x, axis, others)
            case 9:
                self.add_window(x, axis, others)
            case 10:
                self.add_attention(x)

    def finish(self):
        """Every value reaches the result."""
        terms = ["x"]
        for name in self.unused:
            over = [axis for axis in self.axes[name] if axis != "embed"]
            terms.append(f"tanh(0.3 * {self.project(name, over, ['embed'])})")
        return "\n  ".join([*self.lines, f"return {' + '.join(terms)}"])


def make_recipe(seed):
    """Its text, and settings that may change its results by rounding alone."""
    choices = random.Random(seed)
    width = choices.choice([6, 16, 19])
    block = Block(choices, width)
    for _ in range(choices.randint(3, 9)):
        block.add_statement()
    text = RECIPE.format(
        body=block.finish(),
        width=width,
        depth=choices.randint(1, 3),
        head=choices.choice(HEADS),
        frozen=choices.choice(["[]", "[]", '["table"]']),
        normalize=choices.choice(["tokens", "examples"]),
        clip=choices.choice(["off", 0.1]),
        seed=seed,
    )
    return text, {
        "train.recompute": choices.choice(["none", "all"]),
        "train.accumulate": choices.randint(1, 3),
        "train.loss_chunk": choices.choice(["auto", 24]),
    }
