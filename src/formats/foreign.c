#include "formats/foreign.h"

#include <string.h>

#include "base/numbers.h"

enum { ANYWHERE = -1, LEADING_BYTES = 4096 };

typedef struct signature {
    int offset; /* or ANYWHERE in the leading bytes */
    const char *bytes, *what;
} signature;

static const char mlir_text[] = "MLIR text; convert it with 'tosa-translate --serialize'";
static const char vgf_file[] = "a VGF file, which holds SPIR-V for Vulkan; give the .tosa file that it was made from";

static const signature signatures[] = {
    {4, "ET1", "an ExecuTorch program in another version of the format than ET12"},
    {0, "VGF1", vgf_file},
    {0, "\xc3\xd2\xe1\xf0", vgf_file},
    {0, "version https://git-lfs", "a Git LFS pointer; fetch the real file with 'git lfs pull'"},
    {0, "\x93NUMPY", "a NumPy array (.npy); the model comes first, then its inputs"},
    {0, "ML\xefR", "MLIR bytecode; convert it with 'tosa-translate --serialize'"},
    {0, "PK\x03\x04", "a zip archive, such as an .npz or a PyTorch checkpoint"},
    {0, "\x1f\x8b", "compressed with gzip"},
    {0, "\x89HDF", "an HDF5 file, such as a Keras model"},
    {0, "GGUF", "a GGUF model"},
    {ANYWHERE, "func.func", mlir_text},
    {ANYWHERE, "module {", mlir_text},
    {ANYWHERE, "module attributes", mlir_text},
};

static bool matches(const signature *wanted, byte_span start) {
    size_t length = strlen(wanted->bytes);
    if (wanted->offset == ANYWHERE)
        return memmem(start.data, start.size, wanted->bytes, length) != NULL;
    return start.size >= (size_t)wanted->offset + length && !memcmp(start.data + wanted->offset, wanted->bytes, length);
}

/* A protocol buffer that starts with a small ir_version, then another of ModelProto's fields. */
static bool is_onnx(byte_span start) {
    static const uint8_t next_fields[] = {0x12, 0x1a, 0x22, 0x28, 0x32, 0x3a, 0x42};
    return start.size > 3 && start.data[0] == 0x08 && start.data[1] && start.data[1] < 32 &&
           memchr(next_fields, start.data[2], sizeof next_fields);
}

/* The first character after any byte-order mark and white space, or 0 if the bytes are not text. */
static int first_character(byte_span start) {
    if (memchr(start.data, 0, start.size))
        return 0;
    for (size_t i = 0; i < start.size; i++)
        if (!strchr("\xef\xbb\xbf \t\r\n", start.data[i]))
            return start.data[i];
    return ' ';
}

static const char *recognise(byte_span start) {
    for (int i = 0; i < COUNT_OF(signatures); i++)
        if (matches(&signatures[i], start))
            return signatures[i].what;
    if (is_onnx(start))
        return "an ONNX model";
    switch (first_character(start)) {
    case '{':
    case '[':
        return "JSON; if it is a TOSA graph, encode it with 'flatc --binary tosa.fbs'";
    case '<':
        return "an HTML or XML page, which a failed download often leaves";
    default:
        return NULL;
    }
}

tosart_status refuse_foreign_file(byte_span file, tosart_error *error) {
    const char *what =
        file.size ? recognise((byte_span){file.data, file.size < LEADING_BYTES ? file.size : LEADING_BYTES}) : "empty";
    if (what)
        return fail(error, TOSART_INVALID_FILE, "not a TOSA file or a TensorFlow Lite one: it is %s", what);
    return fail(error, TOSART_INVALID_FILE,
                "not a TOSA file or a TensorFlow Lite one: it has neither the identifier \"TOSA\" or \"TFL3\" at "
                "byte 4 nor a block named 'main'");
}
