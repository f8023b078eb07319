ftc_library(ftc_template
  SOURCES Access.cpp Budget.cpp ExpressionParser.cpp Filters.cpp Functions.cpp
          Interpreter.cpp Lexer.cpp
          Operators.cpp Parser.cpp Printing.cpp Strings.cpp Text.cpp Value.cpp
  LINK ftc_tokenizer)
