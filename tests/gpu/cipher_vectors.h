/* Published test vectors, in hex. One without a tag is of a keystream. */
#pragma once

#include "gpu/cipher/kinds.h"

typedef struct {
    const char *source;
    CipherKind kind;
    const char *key, *nonce, *associated, *clear, *sealed, *tag;
} Vector;

#define ZEROS_12 "000000000000000000000000"
#define ZEROS_16 ZEROS_12 "00000000"
#define GCM_KEY "feffe9928665731c6d6a8f9467308308"
#define GCM_NONCE "cafebabefacedbaddecaf888"
#define GCM_ASSOCIATED "feedfacedeadbeeffeedfacedeadbeefabaddad2"
#define GCM_CLEAR                                                      \
    "d9313225f88406e5a55909c5aff5269a86a7a9531534f7da2e4c303d8a318a72" \
    "1c3c0c95956809532fcf0e2449a6b525b16aedf5aa0de657ba637b39"
#define GCM_SEALED_128                                                 \
    "42831ec2217774244b7221b784d0d49ce3aa212f2c02a4e035c17e2329aca12e" \
    "21d514b25466931c7d8f6a5aac84aa051ba30b396a0aac973d58e091"
#define GCM_SEALED_256                                                 \
    "522dc1f099567d07f47f37a32a84427d643a8cdcbfe5c0c97598a2bd2555d1aa" \
    "8cb08e48590dbb3da7b08b1056828838c5f61e6393ba7a0abcc9f662"

static const Vector vectors[] = {
    { "The GCM specification, case 1", CIPHER_AES_128_GCM, ZEROS_16, ZEROS_12, "", "", "",
      "58e2fccefa7e3061367f1d57a4e7455a" },
    { "The GCM specification, case 2", CIPHER_AES_128_GCM, ZEROS_16, ZEROS_12, "", ZEROS_16,
      "0388dace60b6a392f328c2b971b2fe78", "ab6e47d42cec13bdf53a67b21257bddf" },
    { "The GCM specification, case 3", CIPHER_AES_128_GCM, GCM_KEY, GCM_NONCE, "", GCM_CLEAR "1aafd255",
      GCM_SEALED_128 "473f5985", "4d5c2af327cd64a62cf35abd2ba6fab4" },
    { "The GCM specification, case 4", CIPHER_AES_128_GCM, GCM_KEY, GCM_NONCE, GCM_ASSOCIATED, GCM_CLEAR,
      GCM_SEALED_128, "5bc94fbc3221a5db94fae95ae7121a47" },
    { "The GCM specification, case 13", CIPHER_AES_256_GCM, ZEROS_16 ZEROS_16, ZEROS_12, "", "", "",
      "530f8afbc74536b9a963b4f1c4cb738b" },
    { "The GCM specification, case 14", CIPHER_AES_256_GCM, ZEROS_16 ZEROS_16, ZEROS_12, "", ZEROS_16,
      "cea7403d4d606b6e074ec5d3baf39d18", "d0d1c8a799996bf0265b98b5d48ab919" },
    { "The GCM specification, case 15", CIPHER_AES_256_GCM, GCM_KEY GCM_KEY, GCM_NONCE, "",
      GCM_CLEAR "1aafd255", GCM_SEALED_256 "898015ad", "b094dac5d93471bdec1a502270e3cc6c" },
    { "The GCM specification, case 16", CIPHER_AES_256_GCM, GCM_KEY GCM_KEY, GCM_NONCE, GCM_ASSOCIATED,
      GCM_CLEAR, GCM_SEALED_256, "76fc6ece0f4e1768cddf8853bb2d551b" },
    { "NIST CAVP, 128 bits, empty", CIPHER_AES_128_GCM, "11754cd72aec309bf52f7687212e8957",
      "3c819d9a9bed087615030b65", "", "", "", "250327c674aaf477aef2675748cf6971" },
    { "NIST CAVP, 128 bits, no text", CIPHER_AES_128_GCM, "77be63708971c4e240d1cb79e8d77feb",
      "e0e00f19fed7ba0136a797f3", "7a43ec1d9c0a5a78a0b16533a6213cab", "", "",
      "209fcc8d3675ed938e9c7166709dd946" },
    { "NIST CAVP, 128 bits", CIPHER_AES_128_GCM, "7fddb57453c241d03efbed3ac44e371c",
      "ee283a3fc75575e33efd4887", "", "d5de42b461646c255c87bd2962d3b9a2", "2ccda4a5415cb91e135c2a0f78c9b2fd",
      "b36d1df9b9d5e596f83e8b7f52971cb3" },
    { "NIST CAVP, 256 bits, empty", CIPHER_AES_256_GCM,
      "b52c505a37d78eda5dd34f20c22540ea1b58963cf8e5bf8ffa85f9f2492505b4", "516c33929df5a3284ff463d7", "", "",
      "", "bdc1ac884d332457a1d2664f168c76f0" },
    { "NIST CAVP, 256 bits", CIPHER_AES_256_GCM,
      "31bdadd96698c204aa9ce1448ea94ae1fb4a9a0b3c9d773b51bb1822666b8f22", "0d18e06c7c725ac9e362e1ce", "",
      "2db5168e932556f8089a0622981d017d", "fa4362189661d163fcd6a56d8bf0405a",
      "d636ac1bbedd5cc3ee727dc2ab4a9489" },
    { "RFC 8439, section 2.8.2", CIPHER_CHACHA20_POLY1305,
      "808182838485868788898a8b8c8d8e8f909192939495969798999a9b9c9d9e9f", "070000004041424344454647",
      "50515253c0c1c2c3c4c5c6c7",
      "4c616469657320616e642047656e746c656d656e206f662074686520636c617373206f66202739393a204966204920636f756c"
      "64206f6666657220796f75206f6e6c79206f6e652074697020666f7220746865206675747572652c2073756e73637265656e20"
      "776f756c642062652069742e",
      "d31a8d34648e60db7b86afbc53ef7ec2a4aded51296e08fea9e2b5a736ee62d63dbea45e8ca9671282fafb69da92728b1a71de"
      "0a9e060b2905d6a5b67ecd3b3692ddbd7f2d778b8c9803aee328091b58fab324e4fad675945585808b4831d7bc3ff4def08e4b"
      "7a9de576d26586cec64b6116",
      "1ae10b594f09e26a7e902ecbd0600691" },
    { "RFC 8439, section 2.3.2", CIPHER_CHACHA20_POLY1305,
      "000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f", "000000090000004a00000000", "", "",
      "10f1e7e4d13b5915500fdd1fa32071c4c7d1f4c733c068030422aa9ac3d46c4ed2826446079faa0914c2d705d98b02a2b5129c"
      "d1de164eb9cbd083e8a2503c4e" },
    { "RFC 8439, appendix A.1, vector 2", CIPHER_CHACHA20_POLY1305, ZEROS_16 ZEROS_16, ZEROS_12, "", "",
      "9f07e7be5551387a98ba977c732d080dcb0f29a048e3656912c6533e32ee7aed29b721769ce64e43d57133b074d839d531ed1f"
      "28510afb45ace10a1f4b794d6f" },
};
