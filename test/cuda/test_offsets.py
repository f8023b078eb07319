"""Offsets in a kernel take 32 bits only where they must fit."""

import re

from harness.gpu import compile_for_cuda
from harness.simt import needs_toolkit

pytestmark = needs_toolkit

# The table has 2^32 elements.
RECIPE = """
def model wide(batch) {
  dim vocab = 260, embed = 8, entries = 536870912
  use table: embedding(entries -> embed)
  use head: linear(embed -> vocab)
  return head(table(batch.ids))
}
model wide { tokenizer = bytes }
data prompt_response { train = "/rows.jsonl", max_length = 16 }
loss cross_entropy {}
optimizer sgd {}
"""


def test_a_tensor_of_more_than_two_billion_elements(compiler):
    text = compile_for_cuda(compiler, RECIPE).text
    found = set()
    for kernel in text.split('extern "C" __global__')[1:]:
        if index := re.search(r"using Index = (.*);", kernel):
            sizes = re.findall(r"// (\d+) elements", kernel)
            found.add((max(map(int, sizes), default=0) >= 2**31, index[1]))
    assert found == {(True, "long long"), (False, "int")}
