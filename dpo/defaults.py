"""The reward's forms and default models. The command line's help shows them, so this imports nothing."""

FORMS = {
    "ties": "mechanics, with subject consistency only breaking ties",
    "mix": "a weighted mean of mechanics and subject consistency squashed to [0, 1]",
    "paper": "the same with the unbounded z-score",
    "subject": "subject consistency only",
}
SUBJECT_MODEL, SUBJECT_PAIRS = "facebook/dinov2-small", 4
JUDGE_MODEL, JUDGE_FRAMES, JUDGE_PIXELS = "Qwen/Qwen2.5-VL-7B-Instruct", 8, 448
WRITER_MODEL = "Qwen/Qwen2.5-7B-Instruct"
RELEVANCE_MODEL, LEAST_RELEVANCE = "sentence-transformers/all-MiniLM-L6-v2", 0.35
