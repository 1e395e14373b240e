// Learned by `fit` from 48 samples. Load it after the theory.
// Guarantee: exact: no order scores higher on the training samples.
// Written by `optacc learn --label queue`, version 0.3.0, with the seed 0.
// The confidence in each rule's answers follows. It holds for rules and an order with the checksum 4f2b5bb9.
// confidence: fallback 0.765, key_account 0.963, money 0.986, outage 0.984, widespread 0.948
// values seen in `plan`: ["enterprise", "free", "team"]
// `learn --from` uses these checksums to know a rule that has been renamed.
// checksums: key_account 1181b6, money 425dab, outage ab62b4, widespread 7204e1, fallback 989a91
order outage, money, widespread, key_account, fallback;
