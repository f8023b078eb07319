ftc_library(ftc_tokenizer
  SOURCES AddedTokens.cpp Bpe.cpp Component.cpp Decoders.cpp LoadTokenizer.cpp
          MarkedText.cpp Normalizers.cpp PreTokenizers.cpp Regex.cpp
          Tokenizer.cpp Unicode.cpp
  LINK ftc_support ${FTC_PCRE2} ${FTC_UTF8PROC})
