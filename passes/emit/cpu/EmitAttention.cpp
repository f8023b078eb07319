//===- EmitAttention.cpp - Attention in tiles, in both directions ---------===//
//
// Scores are held as keys x queries, one tile at a time. With queries in the
// lanes, a softmax needs no reduction across a vector, and keys and values are
// read where they lie. Tiles that the mask would hide are never visited. Scores
// are logarithms to base 2, whose powers are cheaper than those of e.
//
// Forward, a work item takes one head of the tiles of queries that begin in its
// share of the tokens. Backward it takes whole examples and a whole group of
// heads, since those add to the same keys. Where keys have places, an "example"
// is a run of tokens with the same first key.
//
//===----------------------------------------------------------------------===//

#include "passes/emit/cpu/Emitters.h"
#include "passes/emit/cpu/Tiles.h"

#include <numbers>

using namespace mlir;
using namespace ftc::codegen;
using namespace ftc::model;
using std::numbers::ln2, std::numbers::log2e;

namespace ftc::cpu {

constexpr int64_t sharesOfTokens = 16;
/// Whole multiples of the part that `multiplyTiles` holds in registers.
constexpr int64_t queriesPerTile = 48, keysPerTile = 96;
/// Finite, so that a query that sees nothing in a tile makes no NaN.
constexpr double lowestScore = -1e30, hiddenScore = 2 * lowestScore;

namespace {
/// Consecutive tokens.
struct Span {
  Expr first, count;
};

struct Example {
  Span queries, keys;

  /// Where the keys of some of its queries lie.
  Span getOwnKeys(const Span &some) const {
    return {keys.first + keys.count -
                (queries.first + queries.count - some.first),
            some.count};
  }
};

/// What the two directions have in common.
template <typename OpT>
class AttentionTiling {
protected:
  AttentionTiling(KernelFrame &frame, OpT op)
      : frame(frame), code(frame.code), op(op),
        type(typeOf(op.getQuery()).getElementType()),
        heads(axesOf(op.getQuery())[1].size),
        keyHeads(axesOf(op.getKey())[1].size),
        width(axesOf(op.getQuery())[2].size),
        window(op.getWindowAttr().getInt()),
        scale(op.getScale().convertToDouble()) {}

  Tile allocateTile(int64_t rows) {
    return {code.allocate(rows * queriesPerTile, type), code.index(0),
            queriesPerTile};
  }

  /// One head of a tensor, as tokens x width.
  Tile viewHead(Value tensor, Expr head, const Span &tokens) {
    int64_t headWidth = volume(axesOf(tensor).drop_front(2));
    return Tile{frame.buffers.at(tensor), head * headWidth,
                volume(axesOf(tensor).drop_front())}
        .fromRow(tokens.first);
  }

  Expr loadIndex(Value tensor, Expr token) {
    return convert(frame.buffers.at(tensor).load({token}), code.getIndexType());
  }

  Expr getPlace(Expr token) {
    return op.getPlaces() ? loadIndex(op.getPlaces(), token) : token;
  }

  Expr getFirstKey(Expr token) {
    return getPlace(token) - loadIndex(op.getPositions(), token);
  }

  /// With `byTile`, each tile of queries counts as an example of its own.
  void forExamples(Expr share, bool byTile,
                   function_ref<void(Example)> emitBody) {
    const Axis &tokens = axesOf(op.getQuery()).front();
    auto begins = [&](Expr token) {
      Expr isFirst = equal(token, 0) |
                     (getFirstKey(max(token - 1, 0)) < getFirstKey(token));
      if (!byTile)
        return isFirst;
      return isFirst |
             equal(loadIndex(op.getPositions(), token) % queriesPerTile, 0);
    };
    auto [from, to] = frame.getShare(tokens, share, sharesOfTokens);
    code.loop(from, to, 1, [&](Expr first) {
      code.when(begins(first), [&] {
        Expr end = code.findFirst(first + 1, frame.getLength(tokens), begins);
        Expr firstKey = getFirstKey(first);
        emitBody({{first, end - first},
                  {firstKey, getPlace(end - 1) + 1 - firstKey}});
      });
    });
  }

  void forTiles(Expr from, Expr to, int64_t size,
                function_ref<void(Span)> emitBody) {
    code.loop(from, to, size,
              [&](Expr first) { emitBody({first, min(to - first, size)}); });
  }

  void forQueryTiles(const Example &example,
                     function_ref<void(Span)> emitBody) {
    const Span &all = example.queries;
    forTiles(all.first, all.first + all.count, queriesPerTile, emitBody);
  }

  /// Visits what the queries whose keys are `own` can see.
  void forKeyTiles(const Example &example, const Span &own,
                   function_ref<void(Span)> emitBody) {
    Expr from = window ? max(example.keys.first, own.first - (window - 1))
                       : example.keys.first;
    forTiles(from, own.first + own.count, keysPerTile, emitBody);
  }

  void forLanes(function_ref<void(Expr)> emitBody) {
    code.loop(0, queriesPerTile, code.getLanes(), emitBody);
  }

  /// Copies queries x columns to columns x queries. Spare lanes get zeros.
  void transpose(const Tile &to, const Tile &from, const Span &queries,
                 int64_t columns, double factor = 1) {
    forLanes([&](Expr lane) {
      Expr rows = Coordinate::run(lane).spelledOut();
      Expr mask = rows < queries.count;
      code.loop(0, columns, 1, [&](Expr column) {
        Expr values = from.buffer.load({from.getOffset(rows, column)}, mask);
        to.store(values * factor, column, lane);
      });
    });
  }

  void mapRows(const Tile &tile, Expr rows, TileStart change) {
    code.loop(0, rows, 1, [&](Expr row) {
      forColumns(code, width, [&](Expr column, Expr mask) {
        tile.store(change(row, tile.load(row, column, mask)), row, column,
                   mask);
      });
    });
  }

  void clear(const Tile &tile, Expr rows) {
    mapRows(tile, rows, [](Expr, Expr old) { return old.like(0); });
  }

  /// Whether the queries in the lanes from `lane` on may see `key`. Their own
  /// keys are `own`.
  Expr isVisible(const Span &own, Expr lane, Expr key) {
    Type i32 = code.getI32Type();
    Expr distance = convert(own.first + lane - key, i32) +
                    convert(Coordinate::run(code.index(0)).spelledOut(), i32);
    Expr isEarlier = distance.like(0) <= distance;
    return window ? isEarlier & (distance < window) : isEarlier;
  }

  /// Applies the mask to a tile of scores. Most tiles lie clear of it.
  void hideKeys(const Tile &scores, const Span &own, const Span &keys) {
    Expr meetsMask = own.first < keys.first + keys.count - 1;
    if (window)
      meetsMask = meetsMask | (keys.first + window < own.first + own.count);
    code.when(meetsMask, [&] {
      forLanes([&](Expr lane) {
        code.loop(0, keys.count, 1, [&](Expr key) {
          scores.store(select(isVisible(own, lane, keys.first + key),
                              scores.load(key, lane), hiddenScore),
                       key, lane);
        });
      });
    });
  }

  /// Applies dropout to the weights that those queries give `key`. With
  /// dropout, a key has the index of its token.
  Expr drop(Expr weights, const Span &queries, Expr lane, Expr head, Expr key) {
    if (!op.getSeeds())
      return weights;
    double rate = op.getDropout().convertToDouble();
    Expr seeds = frame.buffers.at(op.getSeeds())
                     .load(Coordinate::run(queries.first + lane),
                           code.maskBefore(lane, queries.count));
    Expr bits = emitHash(emitHash(seeds, convert(head, code.getI32Type())),
                         frame.buffers.at(op.getPositions()).load({key}));
    return select(emitUniform(bits, type) < rate, weights.like(0),
                  weights * (1 / (1 - rate)));
  }

  KernelFrame &frame;
  Code &code;
  OpT op;
  Type type;
  int64_t heads, keyHeads, width, window;
  double scale;
};

class ForwardAttention : AttentionTiling<AttentionOp> {
public:
  ForwardAttention(KernelFrame &frame, AttentionOp op)
      : AttentionTiling(frame, op) {}

  int64_t emit() {
    forExamples(frame.item / heads, /*byTile=*/true, [&](Example example) {
      forQueryTiles(example, [&](Span queries) { attend(example, queries); });
    });
    return sharesOfTokens * heads;
  }

private:
  void attend(const Example &example, const Span &queries);
  void weighKeys(const Span &own, const Span &keys, Expr lane);

  Expr head = frame.item % heads;
  Expr keyHead = head / (heads / keyHeads);
  Tile query = allocateTile(width), scores = allocateTile(keysPerTile);
  /// The online softmax: each query's largest score so far, the sum of its
  /// weights, and what the latest tile has scaled the earlier ones by.
  Tile largest = allocateTile(1), total = allocateTile(1),
       decay = allocateTile(1);
};

class BackwardAttention : AttentionTiling<AttentionGradOp> {
public:
  BackwardAttention(KernelFrame &frame, AttentionGradOp op)
      : AttentionTiling(frame, op) {}

  int64_t emit() {
    int64_t group = heads / keyHeads;
    forExamples(frame.item / keyHeads, /*byTile=*/false, [&](Example example) {
      for (Value gradient : {op.getKeyGrad(), op.getValueGrad()})
        clear(viewHead(gradient, keyHead, example.keys), example.keys.count);
      code.loop(keyHead * group, (keyHead + 1) * group, 1, [&](Expr head) {
        forQueryTiles(example,
                      [&](Span queries) { pullBack(example, queries, head); });
      });
    });
    return sharesOfTokens * keyHeads;
  }

private:
  void loadQueries(const Span &queries, Expr head);
  void differentiateSoftmax(const Span &own, const Span &keys, Expr head);
  void pullBack(const Example &example, const Span &queries, Expr head);

  Expr keyHead = frame.item % keyHeads;
  Tile query = allocateTile(width), upstream = allocateTile(width);
  Tile weights = allocateTile(keysPerTile), slopes = allocateTile(keysPerTile);
  /// `baseline` is output . upstream, which is the weighted mean of the slopes.
  Tile logSum = allocateTile(1), baseline = allocateTile(1);
};
} // namespace

void ForwardAttention::weighKeys(const Span &own, const Span &keys, Expr lane) {
  Expr before = largest.load(0, lane);
  Expr after = code.fold(0, keys.count, 1, before, [&](Expr key, auto most) {
    Expr score = scores.load(key, lane);
    return Exprs{select(most[0] < score, score, most[0])};
  })[0];
  Expr factor = emitSmallPowerOfTwo(before - after);
  Expr sum =
      code.fold(0, keys.count, 1, total.load(0, lane) * factor,
                [&](Expr key, auto soFar) {
                  Expr weight =
                      emitSmallPowerOfTwo(scores.load(key, lane) - after);
                  scores.store(drop(weight, own, lane, head, keys.first + key),
                               key, lane);
                  return Exprs{soFar[0] + weight};
                })[0];
  largest.store(after, 0, lane);
  total.store(sum, 0, lane);
  decay.store(factor, 0, lane);
}

void ForwardAttention::attend(const Example &example, const Span &queries) {
  Tile output = viewHead(op.getOutput(), head, queries);
  transpose(query, viewHead(op.getQuery(), head, queries), queries, width,
            scale * log2e);
  clear(output, queries.count);
  forLanes([&](Expr lane) {
    largest.store(code.number(lowestScore, type), 0, lane);
    total.store(code.number(0, type), 0, lane);
  });

  Span own = example.getOwnKeys(queries);
  forKeyTiles(example, own, [&](Span keys) {
    multiplyTiles(scores, viewHead(op.getKey(), keyHead, keys), query,
                  keys.count, queriesPerTile, code.index(width));
    hideKeys(scores, own, keys);
    forLanes([&](Expr lane) { weighKeys(own, keys, lane); });
    multiplyTiles(
        output, scores.transposed(), viewHead(op.getValue(), keyHead, keys),
        queries.count, width, keys.count,
        [&](Expr row, Expr old) { return old * decay.loadOne(0, row); });
  });

  mapRows(output, queries.count, [&](Expr row, Expr sum) {
    return sum * (sum.like(1) / total.loadOne(0, row));
  });
  Tile logSum = viewHead(op.getLogSum(), head, queries);
  code.loop(0, queries.count, 1, [&](Expr row) {
    logSum.buffer.store(largest.loadOne(0, row) * ln2 +
                            log(total.loadOne(0, row)),
                        {logSum.getOffset(row, 0)});
  });
}

void BackwardAttention::loadQueries(const Span &queries, Expr head) {
  Tile output = viewHead(op.getOutput(), head, queries);
  Tile outputGrad = viewHead(op.getOutputGrad(), head, queries);
  transpose(query, viewHead(op.getQuery(), head, queries), queries, width,
            scale * log2e);
  transpose(upstream, outputGrad, queries, width);
  transpose(logSum, viewHead(op.getLogSum(), head, queries), queries, 1, log2e);
  forLanes([&](Expr lane) { baseline.store(code.number(0, type), 0, lane); });
  code.loop(0, queries.count, 1, [&](Expr row) {
    Expr sum = code.fold(0, width, code.getLanes(), widen(code.number(0, type)),
                         [&](Expr column, auto soFar) {
                           Expr mask = code.maskBefore(column, width);
                           return Exprs{fma(output.load(row, column, mask),
                                            outputGrad.load(row, column, mask),
                                            soFar[0])};
                         })[0];
    baseline.buffer.store(sumLanes(sum), {row});
  });
}

/// Turns scores into weights, and the weights' gradients into the scores'.
void BackwardAttention::differentiateSoftmax(const Span &own, const Span &keys,
                                             Expr head) {
  hideKeys(weights, own, keys);
  forLanes([&](Expr lane) {
    Expr logOfSum = logSum.load(0, lane), mean = baseline.load(0, lane);
    code.loop(0, keys.count, 1, [&](Expr key) {
      Expr weight = emitSmallPowerOfTwo(weights.load(key, lane) - logOfSum);
      Expr kept = drop(weight, own, lane, head, keys.first + key);
      Expr slope = op.getSeeds() ? kept * slopes.load(key, lane) - weight * mean
                                 : weight * (slopes.load(key, lane) - mean);
      weights.store(kept, key, lane);
      slopes.store(slope * scale, key, lane);
    });
  });
}

void BackwardAttention::pullBack(const Example &example, const Span &queries,
                                 Expr head) {
  auto keep = [](Expr, Expr old) { return old; };
  Tile queryGrad = viewHead(op.getQueryGrad(), head, queries);
  loadQueries(queries, head);
  clear(queryGrad, queries.count);
  Span own = example.getOwnKeys(queries);
  forKeyTiles(example, own, [&](Span keys) {
    auto ofKeys = [&](Value tensor) { return viewHead(tensor, keyHead, keys); };
    multiplyTiles(weights, ofKeys(op.getKey()), query, keys.count,
                  queriesPerTile, code.index(width));
    multiplyTiles(slopes, ofKeys(op.getValue()), upstream, keys.count,
                  queriesPerTile, code.index(width));
    differentiateSoftmax(own, keys, head);
    multiplyTiles(ofKeys(op.getValueGrad()), weights,
                  viewHead(op.getOutputGrad(), head, queries), keys.count,
                  width, queries.count, keep);
    multiplyTiles(ofKeys(op.getKeyGrad()), slopes,
                  viewHead(op.getQuery(), head, queries), keys.count, width,
                  queries.count, keep);
    multiplyTiles(queryGrad, slopes.transposed(), ofKeys(op.getKey()),
                  queries.count, width, keys.count, keep);
  });
}

int64_t emitAttention(KernelFrame &frame, AttentionOp op) {
  return ForwardAttention(frame, op).emit();
}

int64_t emitAttentionGrad(KernelFrame &frame, AttentionGradOp op) {
  return BackwardAttention(frame, op).emit();
}

} // namespace ftc::cpu
