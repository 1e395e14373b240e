//! Hearts, as in footnote 2 of Ellman's paper: four players, no trumps, and a point for each heart taken.

use optacc::approximate::Argument;
use rand::seq::SliceRandom;
use rand::{Rng, RngExt};

pub const HEARTS: u8 = 0;

/// Sixteen times its suit, plus its rank from 0 for the two to 12 for the ace.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Card(pub u8);

impl Card {
    pub fn suit(self) -> u8 {
        self.0 / 16
    }

    pub fn rank(self) -> u8 {
        self.0 % 16
    }

    pub fn points(self) -> u8 {
        u8::from(self.suit() == HEARTS)
    }
}

impl Argument for Card {
    fn encode(self) -> u64 {
        self.0.into()
    }

    fn decode(code: u64) -> Self {
        Self(code as u8)
    }
}

/// A bit set of cards.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Cards(pub u64);

impl Cards {
    pub const DECK: Cards = Cards(0x1fff_1fff_1fff_1fff);

    pub fn count(self) -> u32 {
        self.0.count_ones()
    }

    pub fn difference(self, others: Cards) -> Cards {
        Cards(self.0 & !others.0)
    }

    pub fn without_card(self, card: Card) -> Cards {
        self.difference(Cards(1 << card.0))
    }

    pub fn filter_suit(self, suit: u8) -> Cards {
        Cards(self.0 & 0xffff << (16 * suit))
    }

    /// Those of the same suit that beat `card`.
    pub fn filter_higher(self, card: Card) -> Cards {
        Cards(self.filter_suit(card.suit()).0 >> card.0 >> 1 << 1 << card.0)
    }

    pub fn iter(self) -> impl Iterator<Item = Card> {
        let rest = std::iter::successors(Some(self.0), |&bits| Some(bits & bits.wrapping_sub(1)));
        rest.take_while(|&bits| bits != 0).map(|bits| Card(bits.trailing_zeros() as u8))
    }

    /// Every subset with `size` cards.
    pub fn iter_subsets(self, size: u32) -> impl Iterator<Item = Cards> {
        let cards: Vec<Card> = self.iter().collect();
        // Gosper's hack gives the next number with as many bits set.
        let next = |&bits: &u64| {
            let carried = bits + (bits & bits.wrapping_neg());
            (bits != 0).then(|| carried | (bits ^ carried) >> 2 >> bits.trailing_zeros())
        };
        let (masks, end) = (std::iter::successors(Some((1 << size) - 1), next), 1 << cards.len());
        masks.take_while(move |&bits| bits < end).map(move |bits| {
            Cards(bits).iter().map(|position| cards[usize::from(position.0)]).collect()
        })
    }
}

impl FromIterator<Card> for Cards {
    fn from_iter<I: IntoIterator<Item = Card>>(cards: I) -> Self {
        Cards(cards.into_iter().fold(0, |bits, card| bits | 1 << card.0))
    }
}

/// What the leading player knows. The default value is no information.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Situation {
    pub hand: Cards,
    pub played: Cards,
}

/// The state of a game, with all hands visible.
#[derive(Clone, Copy, Debug)]
pub struct GameState {
    pub hands: [Cards; 4],
    pub turn: usize,
    pub scores: [u8; 4],
    /// The best card of the trick so far with its player, and the points in the trick.
    best: Option<(Card, usize)>,
    points: u8,
    played_count: u8,
}

impl GameState {
    /// Player 0 is to lead.
    pub fn new(hands: [Cards; 4]) -> Self {
        Self { hands, turn: 0, scores: [0; 4], best: None, points: 0, played_count: 0 }
    }

    pub fn deal_random(rng: &mut impl Rng) -> Self {
        let mut deck: Vec<Card> = Cards::DECK.iter().collect();
        deck.shuffle(rng);
        let hands =
            std::array::from_fn(|player| deck[13 * player..][..13].iter().copied().collect());
        Self { turn: rng.random_range(0..4), ..Self::new(hands) }
    }

    /// The cards that may be played. There are none when the game is over.
    pub fn get_legal_cards(&self) -> Cards {
        let hand = self.hands[self.turn];
        self.best
            .map(|(card, _)| hand.filter_suit(card.suit()))
            .filter(|suit| suit.count() > 0)
            .unwrap_or(hand)
    }

    pub fn play_card(mut self, card: Card) -> Self {
        self.hands[self.turn] = self.hands[self.turn].without_card(card);
        let best = self
            .best
            .filter(|(best, _)| best.suit() != card.suit() || best.rank() > card.rank())
            .unwrap_or((card, self.turn));
        let next_state = Self {
            best: Some(best),
            points: self.points + card.points(),
            played_count: self.played_count + 1,
            turn: (self.turn + 1) % 4,
            ..self
        };
        if next_state.played_count < 4 {
            return next_state;
        }
        self.scores[best.1] += next_state.points;
        Self { turn: best.1, scores: self.scores, ..Self::new(self.hands) }
    }

    /// The current player's information, if that player leads the trick.
    pub fn get_lead_situation(&self) -> Option<Situation> {
        let played = self.hands.iter().fold(Cards::DECK, |played, &hand| played.difference(hand));
        self.best.is_none().then_some(Situation { hand: self.hands[self.turn], played })
    }

    pub fn play_random_card(self, rng: &mut impl Rng) -> Self {
        let legal = self.get_legal_cards();
        legal
            .iter()
            .nth(rng.random_range(0..legal.count().max(1)) as usize)
            .map_or(self, |card| self.play_card(card))
    }
}

/// Every distribution of the `unseen` cards among the other three hands.
pub fn enumerate_deals(hand: Cards, unseen: Cards) -> impl Iterator<Item = GameState> {
    let size = unseen.count() / 3;
    unseen.iter_subsets(size).flat_map(move |first| {
        unseen.difference(first).iter_subsets(size).map(move |second| {
            GameState::new([hand, first, second, unseen.difference(first).difference(second)])
        })
    })
}
