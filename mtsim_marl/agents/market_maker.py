"""Standing ready to take the other side."""

from mtsim_marl.transactions import Agent, AsxAction, Turn


class MarketMaker(Agent):
    """Bids `edge` spreads under the mid and offers as far over it, so it fills when others push.

    Each row is worth `size` of its buying power. It offers its inventory at the mid,
    and stops adding to one of `most_rows` rows.
    """

    def __init__(self, edge: float = 0.1, size: float = 0.05, most_rows: float = 2.0) -> None:
        self.edge, self.size, self.most_rows = edge, size, most_rows

    def act(self, turn: Turn) -> AsxAction:
        batch = turn.batch()
        # With more symbols than the batch has rows for, it tends those in which others trade.
        for symbol in sorted(turn.symbols, key=lambda name: not turn.flow(name)):
            if batch.room < 2 or not turn.tradable(symbol):
                continue
            lots = turn.lots(symbol, self.size * turn.buying_power) or turn.info(symbol).volume_min
            mid, position = turn.mid(symbol), turn.position(symbol)
            away = self.edge * (turn.ask(symbol) - turn.bid(symbol)) or mid * 1e-4
            if position < self.most_rows * lots:
                batch.buy(symbol, lots, limit=mid if position < 0 else mid - away)
            if position > -self.most_rows * lots:
                offered = lots if turn.allow_short else min(lots, position)
                batch.sell(symbol, offered, limit=mid if position > 0 else mid + away)
        return batch
