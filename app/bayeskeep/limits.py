"""Every stated limit on what a model holds or a request brings. `docs/limits.md` lists them."""

MiB = 1024 * 1024

BODY_BYTES = 64 * MiB  # also one mail message: mail servers commonly stop at 25 to 50 MB
UPLOAD_BYTES = 1024 * MiB  # a model file or a data file
BATCH = 100_000  # inputs in one request
EXPLAINED = 1000  # the same for explanations
EXPLAINED_FEATURES = 4_000_000  # in all the inputs of one request
COMPARED = 8  # versions in one evaluation
TEXT_CHARACTERS = 2_000_000  # a long novel
ANSWER_NUMBERS = 20_000_000  # inputs times classes in one request
TENSOR_STRINGS = 8_000_000  # in one request of the inference protocol
NAME_CHARACTERS = 256  # a label, an id, a column's name or an idempotency key

MODELS = 1000
VERSIONS = 1000  # of one model
ALIASES = 100
CLASSES = 4096
COLUMNS = 2000  # named columns of a table
WIDTH = 5_000_000  # numbers in one row, which only sparse matrices come near
SUMMED_WIDTH = 50_000  # the same for `gaussian`, which keeps sums for every column
RESIDUAL_CLASSES = 100  # a mix has a term for each pair of them
PAIRED_COLUMNS = 64  # an `aode` row adds a count for each pair of its columns: 2,016 at most
FEATURES = 5_000_000  # the default limit of a served model, past which the rarest go
FEATURE_BYTES = 1024 * MiB  # the text of all a model's features
TFIDF_BYTES = 64 * MiB  # the terms of an imported TF-IDF pipeline, which a model file's header must hold
TFIDF_FREQUENCIES = 100_000  # distinct ones among those terms; a million texts give a few thousand
COUNT = 2_000_000_000  # one feature's weighted count over all classes, to fit 63 bits in units of 2**-32
MAGNITUDE = 1e100  # a number in a row; its square must still be a float
WEIGHT = 1e9
CORRECTION = 1024  # the most times over that a correction is learned
CORRECTED = 10_000  # corrections in one request
PAGE = 1000  # examples in one page of a list
RANKED = 200_000  # the newest examples that `suspect` and `similar` look through
UNLABELLED = 200_000  # examples that wait for a label, in one model
TENANT_EXAMPLES = 100_000
TENANT_BYTES = 128 * MiB  # of tenants in one worker's memory; the rest are read when they are needed
SIMILAR = 100  # inputs in one request for similar examples
QUERY_CHARACTERS = 500  # of a search
METERED_CLASSES = 200  # of one model that a worker's metrics count apart; the rest share a series
LOCK_SECONDS = 10  # waiting for another writer of the store
STATEMENT_SECONDS = 15  # waiting for PostgreSQL to answer
IDLE_LOCK_SECONDS = 30  # after which PostgreSQL frees the lock of a process that has stopped

HEAD_BYTES = 256 * 1024  # a request's header; mail servers send a line for each recipient
HEAD_FIELDS = 5000
JSON_FIELDS = 100  # of a large body itself; the longest has a dozen
JSON_CONTAINERS = 1_000_000  # lists and objects in one body: ten for each input
BUFFERED_BYTES = 512 * MiB  # request bodies that one worker holds at once
WORKING_BYTES = 1024 * MiB  # what one worker makes of them at once: parsed values, scores and sheets
STALL_SECONDS = 30  # for a header to arrive, and between two pieces of a body or an answer
SLOWEST_BODY = 1024  # bytes a second, on average, once those seconds have passed
WAITING_LESSONS = 2000  # queued for the store in one worker
WAITING_UPLOADS = 8  # files queued for training in one worker
WAITING_JOBS = 64  # large requests about one model, queued for a thread in one worker
