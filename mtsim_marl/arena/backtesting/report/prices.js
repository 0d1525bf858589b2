// One symbol's candles and trades. Only what fits the screen is drawn, again at each zoom.

const CANDLE_PIXELS = 4;
const FEWEST_BARS = 10;
const BARS_BESIDE_A_TRADE = 20;
const PIXELS_A_TRADE = 5;

async function unpackPrices(packed) {
  const [place, time, path] = await Promise.all([packed.place, packed.time, packed.path].map(unpack));
  return { ...packed, place, time, path };
}

// How many bars to put in a candle: a power of two, and no finer than the file holds them here.
function barsPerCandle({ bars, block, place }, from, to) {
  const room = Math.max(byId("prices").clientWidth - 70, 100) / CANDLE_PIXELS;
  const size = 2 ** Math.max(Math.ceil(Math.log2((to - from) / room)), 0);
  const [first, end] = [Math.ceil(from), Math.min(Math.floor(to) + 1, bars)];
  const hasEveryBar = search(place, end) - search(place, first) === end - first;
  return hasEveryBar ? size : Math.max(size, block);
}

function joinCandles({ place, time, path }, from, to, size) {
  const candles = { x: [], open: [], high: [], low: [], close: [], time: [] };
  for (let start = Math.floor(Math.ceil(from) / size) * size; start <= to; start += size) {
    const [first, end] = [search(place, start), search(place, start + size)];
    if (first === end) continue;
    let [high, low] = [-Infinity, Infinity];
    for (let n = first; n < end; n++) {
      high = Math.max(high, path[4 * n + 1]);
      low = Math.min(low, path[4 * n + 2]);
    }
    const x = start + (size - 1) / 2;
    const candle = { x, open: path[4 * first], high, low, close: path[4 * end - 1], time: time[first] };
    for (const key in candle) candles[key].push(candle[key]);
  }
  return candles;
}

function candleTrace({ time, ...candles }) {
  const prices = (n) => ["open", "high", "low", "close"].map((key) => `<br>${key} ${candles[key][n]}`);
  const look = (fillcolor) => ({ fillcolor, line: { color: "#6b7686", width: 1 } });
  return {
    ...candles, type: "candlestick", showlegend: false, increasing: look("#fff"), decreasing: look("#6b7686"),
    hoverinfo: "text", text: time.map((start, n) => when(start) + prices(n).join("")),
  };
}

function tradeTraces(trades) {
  const text = (trade) => [
    `Trade ${trade.number}: ${trade.side} ${trade.volume} lots`,
    `in at ${trade.entry_price}, ${when(trade.entry_time)}`,
    `out at ${trade.exit_price}, ${when(trade.exit_time)} (${trade.cause})`,
    `profit ${signed(trade.profit)}`,
  ].join("<br>");
  const lines = (name, chosen, from, to, line, overhang = 0) => ({
    name, line, mode: "lines", hoverinfo: "skip",
    x: chosen.flatMap((trade) => [trade.entry_bar - overhang, trade.exit_bar + overhang, null]),
    y: chosen.flatMap((trade) => [trade[from], trade[to], null]),
  });
  const result = (name, chosen, color) => lines(name, chosen, "entry_price", "exit_price", { color, width: 2 });
  const level = (name, key, color, dash) =>
    lines(name, trades.filter((trade) => trade[key]), key, key, { color, dash, width: 1.5 }, 0.5);
  const marks = (name, chosen, end, symbol, size) => ({
    name, mode: "markers", hoverinfo: "text", text: chosen.map(text),
    x: chosen.map((trade) => trade[`${end}_bar`]), y: chosen.map((trade) => trade[`${end}_price`]),
    marker: { symbol, size, color: INK, line: { color: "#fff", width: 1 } },
  });
  return [
    level("Stop-loss at exit", "sl", ORANGE, "5px,3px"),
    level("Take-profit", "tp", BLUE, "2px,3px"),
    result("Won", trades.filter((trade) => trade.profit > 0), BLUE),
    result("Lost", trades.filter((trade) => trade.profit <= 0), ORANGE),
    marks("Exit", trades, "exit", "circle", 7),
    marks("Long", trades.filter((trade) => trade.side === "long"), "entry", "triangle-up", 11),
    marks("Short", trades.filter((trade) => trade.side === "short"), "entry", "triangle-down", 11),
  ].filter((trace) => trace.x.length);
}

// What the trades that closed in each candle made. It shows even when they are too many to mark.
function profitTrace(trades, size) {
  const sums = new Map();
  for (const trade of trades) {
    const x = Math.floor(trade.exit_bar / size) * size + (size - 1) / 2;
    sums.set(x, (sums.get(x) ?? 0) + trade.profit);
  }
  const y = [...sums.values()];
  return {
    type: "bar", x: [...sums.keys()], y, width: 0.8 * size, yaxis: "y2", showlegend: false,
    marker: { color: y.map((sum) => (sum > 0 ? BLUE : ORANGE)) }, hovertemplate: "%{y:+,.2f}<extra></extra>",
  };
}

// Returns a function that shows one trade.
async function drawPrices(symbols, packed, allTrades) {
  const chart = byId("prices");
  let prices, trades, range, picked;

  async function choose(number) {
    byId("symbol").selectedIndex = number;
    prices = await unpackPrices(packed[number]);
    trades = allTrades.filter((trade) => trade.symbol === symbols[number]);
  }

  function show(wantedFrom = -0.5, wantedTo = prices.bars - 0.5) {
    const width = Math.max(Math.min(wantedTo - wantedFrom, prices.bars), FEWEST_BARS);
    const from = Math.max(Math.min((wantedFrom + wantedTo - width) / 2, prices.bars - 0.5 - width), -0.5);
    const to = from + width;
    range = [from, to];
    const size = barsPerCandle(prices, from, to);
    const candles = joinCandles(prices, from, to, size);
    const inView = trades.filter((trade) => trade.exit_bar >= from && trade.entry_bar <= to);
    const isCrowded = inView.length > chart.clientWidth / PIXELS_A_TRADE;
    const marked = isCrowded ? inView.filter((trade) => trade === picked) : inView;
    byId("scale").value = !prices.bars ? "It has no bars on these dates."
      : `Each candle is ${size > 1 ? `${count(size)} bars` : "one bar"}. Trades here: ${count(inView.length)}.`
        + (isCrowded ? " Zoom in to see them." : "");

    // The scale takes in the picked trade's levels. Those of others may be far from any price.
    const isPicked = inView.includes(picked);
    const own = isPicked ? [picked.sl, picked.tp, picked.entry_price, picked.exit_price].filter(Boolean) : [];
    const [low, high] = [Math.min(...candles.low, ...own), Math.max(...candles.high, ...own)];
    const margin = (high - low) * 0.06 || high * 0.01;
    const closed = inView.filter((trade) => trade.exit_bar <= to);
    return plot("prices", [candleTrace(candles), profitTrace(closed, size), ...tradeTraces(marked)], {
      xaxis: { ...timeAxis("prices", [from, to], candles.x, candles.time), anchor: "y2", rangeslider: { visible: false } },
      yaxis: { ...AXIS, domain: [trades.length ? 0.2 : 0, 1], fixedrange: true, range: [low - margin, high + margin], tickformat: ",.8~r" },
      yaxis2: { ...AXIS, domain: [0, 0.15], fixedrange: true, zeroline: true, nticks: 4, title: { text: "Profit" }, visible: trades.length > 0 },
      shapes: isPicked ? [{
        type: "rect", x0: picked.entry_bar - 0.5, x1: picked.exit_bar + 0.5, yref: "paper", y0: 0, y1: 1,
        fillcolor: "#f0e44230", line: { width: 0 }, layer: "below",
      }] : [],
    });
  }

  const at = (share) => range[0] + share * (range[1] - range[0]);
  const moves = { "zoom-in": [1 / 3, 2 / 3], "zoom-out": [-1, 2], earlier: [-0.5, 0.5], later: [0.5, 1.5], all: [] };
  for (const id in moves) byId(id).onclick = () => show(...moves[id].map(at));
  byId("symbol").onchange = async (event) => {
    await choose(event.target.selectedIndex);
    show();
  };

  await choose(Math.max(symbols.indexOf(allTrades[0]?.symbol), 0));
  await show();
  onZoom("prices", show);
  return async (trade) => {
    if (trade.symbol !== trades[0]?.symbol) await choose(symbols.indexOf(trade.symbol));
    picked = trade;
    const beside = Math.max((trade.exit_bar - trade.entry_bar) / 3, BARS_BESIDE_A_TRADE);
    await show(trade.entry_bar - beside, trade.exit_bar + beside);
    chart.scrollIntoView({ block: "nearest" });
  };
}
