"""Every stated limit on what a model holds or a request brings. The manual's reference is made from it."""

MiB = 1024 * 1024

# A request
BODY_BYTES = 64 * MiB  # its body, or one mail message; mail servers commonly stop at 25 to 50 MB
UPLOAD_BYTES = 1024 * MiB  # a model file or a data file
HEAD_BYTES = 256 * 1024  # bytes of its header, where mail servers send a line for each recipient
HEAD_FIELDS = 5000  # fields of its header
JSON_FIELDS = 100  # fields of a large JSON body
JSON_CONTAINERS = 1_000_000  # lists and objects in a JSON body
BATCH = 100_000  # inputs
EXPLAINED = 1000  # inputs to explain
EXPLAINED_FEATURES = 4_000_000  # features in all the inputs to explain
SIMILAR = 100  # inputs to find similar examples for
ANSWER_NUMBERS = 20_000_000  # inputs times classes
TENSOR_STRINGS = 8_000_000  # strings in the tensors of the inference protocol
TEXT_CHARACTERS = 2_000_000  # characters of a text, which is a long novel
CELL_VALUES = 100_000  # values of a list in a row's cell
NAME_CHARACTERS = 256  # characters of a label, an id, a tenant, a column's name or an idempotency key
QUERY_CHARACTERS = 500  # characters of a search
MAGNITUDE = 1e100  # a number in a row, whose square must still be a float
WEIGHT = 1e9  # an example's weight
CORRECTED = 10_000  # corrections
CONTRADICTED = 5  # corrections for which older examples of the wrong answer are looked for
COMPARED = 8  # versions in one evaluation
PAGE = 1000  # examples or models in one page of a list
SHOWN_CHARACTERS = 16_000_000  # characters of the examples in one answer
CONFUSIONS = 20_000  # pairs of a label and an answer that a listing counts
LOWEST_TARGET = 0.5  # the lowest target accuracy
HIGHEST_TARGET = 0.999  # the highest, since the evidence is too short to prove more
STALL_SECONDS = 30  # seconds for its header to arrive, and between two pieces of its body or its answer
SLOWEST_BODY = 1024  # bytes a second that its body must average, once those seconds have passed

# A model
VERSIONS = 1000  # versions
ALIASES = 100  # aliases
CLASSES = 4096  # classes or tags
TAGS = 256  # tags of one example
COLUMNS = 2000  # named columns of a table
PAIRED_COLUMNS = 64  # columns for `aode`, which counts each pair of them
WIDTH = 5_000_000  # numbers in one row, which only sparse matrices come near
SUMMED_WIDTH = 50_000  # numbers in one row for `gaussian`, which keeps sums for every column
RESIDUAL_CLASSES = 100  # classes with residuals in a mix, which has a term for each pair of them
FEATURES = 5_000_000  # features, past which the rarest go; `max_features` can raise it tenfold
FEATURE_BYTES = 1024 * MiB  # the text of all its features
COUNT = 2_000_000_000  # one feature's weighted count over all classes, which must fit 63 bits
CORRECTION = 1024  # times over that a correction is learned
UNDOABLE = 3  # lessons on one id that can be undone, one after the other
RANKED = 200_000  # the newest examples, which `suspect` and `similar` look through
UNLABELLED = 200_000  # inputs that wait for a label
CLAIM_SECONDS = 300  # seconds for which inputs that were handed to one person are handed to no other
VECTOR_BYTES = 512 * MiB  # its encoder's vectors, at a byte for each dimension
DIMENSIONS = 2048  # dimensions of an encoder
ENCODER_BYTES = 2000 * MiB  # an encoder's files
ENCODER_TOKENS = 8192  # tokens that an encoder reads of one text
TFIDF_BYTES = 64 * MiB  # the terms of an imported TF-IDF pipeline
TFIDF_FREQUENCIES = 100_000  # distinct document frequencies among those terms

# A store
MODELS = 1_000_000  # models
KEY_SCOPES = 1000  # names and prefixes of one key
LOCK_SECONDS = 10  # seconds to wait for another writer
STATEMENT_SECONDS = 15  # seconds to wait for PostgreSQL to answer
IDLE_LOCK_SECONDS = 30  # seconds after which PostgreSQL frees the lock of a process that has stopped
JOB_SILENCE = 6  # seconds without a word from a job, after which it counts as killed

# A worker
BUFFERED_BYTES = 512 * MiB  # request bodies in memory
WORKING_BYTES = 1024 * MiB  # what it makes of them at once: parsed values, scores and sheets
WAITING_LESSONS = 2000  # lessons queued for one model, and models with a queue
WAITING_TEXTS = 2000  # small requests queued for one model's encoder
WAITING_JOBS = 64  # large requests queued for one model
WAITING_UPLOADS = 64  # jobs queued
WAITING_UPLOADS_EACH = 8  # jobs queued for one model
CONNECTIONS = 16  # connections to PostgreSQL
IDLE_CONNECTIONS = 8  # connections that stay open while it is idle
METERED_MODELS = 100  # models that its metrics count apart; the rest share a series
METERED_CLASSES = 200  # classes of one model that its metrics count apart
