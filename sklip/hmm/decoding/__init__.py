"""Word models, grammars and their graphs, the trellis, and the decoder."""

from sklip.hmm.decoding._decoder import Decoder, decode
from sklip.hmm.decoding._grammar import Grammar
from sklip.hmm.decoding._graph import Graph, rival_graph, slot_graph, transcript_graph
from sklip.hmm.decoding._n_best import best_sentences
from sklip.hmm.decoding._topology import (
    SILENCE,
    SharedStates,
    Topology,
    TopologyMaker,
    WholeWords,
    phone_states,
)
from sklip.hmm.decoding._word_errors import WordErrors, word_error_rate, word_errors
