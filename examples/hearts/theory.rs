//! A theory of which card to lead.
//!
//! The paper defines ES, and gives the outlines of ECTS, EFTS and UC in its Figure 4. The rest is
//! reconstructed: the model of how the others reply to a lead, and so P-WIN and EXP-POINTS; the odds of
//! each suit being led, and so EXP-TAKE; and minimax, in which the other three play against the leader.
//! A situation is always the player's own lead, so it stands for the paper's player and trick.

use crate::game::{Card, Cards, GameState, HEARTS, Situation, enumerate_deals};

/// What one opponent plays on a lead.
#[derive(Clone, Copy, PartialEq)]
pub enum Reply {
    Under,
    Over,
    Heart,
    Discard,
}

fn enumerate_tricks() -> impl Iterator<Item = [Reply; 3]> {
    const REPLIES: [Reply; 4] = [Reply::Under, Reply::Over, Reply::Heart, Reply::Discard];
    (0..64).map(|number| [number % 4, number / 4 % 4, number / 16].map(|reply| REPLIES[reply]))
}

fn compute_fraction(subset: Cards, set: Cards) -> f64 {
    f64::from(subset.count()) / f64::from(set.count().max(1))
}

/// The probability of each [`Reply`] from an opponent who holds a third of the `unseen` cards, and plays at random.
fn compute_reply_probabilities(card: Card, unseen: Cards) -> [f64; 4] {
    let (unseen, suit) =
        (unseen.without_card(card), unseen.without_card(card).filter_suit(card.suit()));
    let void = (1.0 - compute_fraction(suit, unseen)).powi(unseen.count() as i32 / 3);
    let (over, heart) = (
        compute_fraction(suit.filter_higher(card), suit),
        compute_fraction(unseen.difference(suit).filter_suit(HEARTS), unseen.difference(suit)),
    );
    [(1.0 - void) * (1.0 - over), (1.0 - void) * over, void * heart, void * (1.0 - heart)]
}

optacc::approximable! {
    /// Hearts, under one approximate theory.
    pub struct Hearts;

    /// ES: the points that the player can expect to take from here on, having led `card`.
    fn es(card: Card, situation: &Situation) -> f64 {
        let unseen = Cards::DECK.difference(situation.played).difference(situation.hand);
        expect!(deal in enumerate_deals(situation.hand, unseen) => f64::from(minimax(deal.play_card(card), 0, 13)))
    }

    #[assumes("the others play at random, so this trick and the later ones can be scored apart")]
    fn es(card: Card, situation: &Situation) -> f64 {
        ects(card, situation) + efts(card, situation)
    }

    /// Player 0's final score with all hands showing, if that is between `low` and `high`.
    #[exact]
    fn minimax(table: GameState, low: u8, high: u8) -> u8 {
        let (mut low, mut high) = (low, high);
        if table.get_legal_cards().count() == 0 {
            return table.scores[0];
        }
        for card in table.get_legal_cards().iter() {
            let score = minimax(table.play_card(card), low, high);
            if table.turn == 0 { high = high.min(score) } else { low = low.max(score) }
            if low >= high {
                break;
            }
        }
        if table.turn == 0 { high } else { low }
    }

    /// ECTS: the points expected from the current trick.
    #[factors(p_win, exp_points)]
    fn ects(card: Card, situation: &Situation) -> f64 {
        let odds = compute_reply_probabilities(card, uc(situation));
        expect!(trick in enumerate_tricks(), weight trick.iter().map(|&reply| odds[reply as usize]).product()
            => wins(trick) * points(card, trick))
    }

    #[exact]
    fn wins(trick: [Reply; 3]) -> f64 {
        f64::from(u8::from(!trick.contains(&Reply::Over)))
    }

    #[exact]
    fn points(card: Card, trick: [Reply; 3]) -> f64 {
        let is_heart = |reply: &&Reply| **reply == Reply::Heart || card.suit() == HEARTS && **reply != Reply::Discard;
        f64::from(card.points()) + trick.iter().filter(is_heart).count() as f64
    }

    /// EFTS: the points expected from future tricks.
    fn efts(card: Card, situation: &Situation) -> f64 {
        situation.hand.without_card(card).iter().map(|remaining_card| exp_take(remaining_card, situation)).sum()
    }

    /// EXP-TAKE: the points that a card will take when it is played. Long suits are led more often.
    fn exp_take(card: Card, situation: &Situation) -> f64 {
        let unseen = uc(situation);
        let [_, over, heart, _] = compute_reply_probabilities(card, unseen);
        let taken = (1.0 - over).powi(3) * if card.suit() == HEARTS { 4.0 } else { 3.0 * heart };
        expect!(lead_suit in 0..4, weight compute_fraction(unseen.filter_suit(lead_suit), unseen)
            => if lead_suit == card.suit() { taken } else { 0.0 })
    }

    /// UC: the cards that the others may hold.
    fn uc(#[given] situation: &Situation) -> Cards {
        Cards::DECK.difference(situation.played).difference(situation.hand)
    }
}
