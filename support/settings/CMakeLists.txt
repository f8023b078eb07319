ftc_library(ftc_settings
  SOURCES BuiltInKeys.cpp DefaultRate.cpp Habits.cpp Key.cpp Settings.cpp Values.cpp
          ../syntax/Constant.cpp ../syntax/Evaluate.cpp
          ../syntax/ExprParser.cpp ../syntax/Lexer.cpp ../syntax/Source.cpp
  LINK ftc_support)
