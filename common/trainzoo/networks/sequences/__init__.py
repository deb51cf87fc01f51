"""Whole answers' log-probabilities, and the few operators that the losses on them need. Each framework's file has
the same names, so that such a loss is written once. A pair's two sequences follow one another."""
