/* Decides which line breaks end a statement. A line goes on inside ( ) and [ ], after a token that no statement ends
 * with, and before one that no statement starts with. Blank lines and comments in between change nothing. */
#include "grammar/parsing.h"

static bool is_connective(TokenKind kind) {
    return is_binary_operator(kind) || kind == TOKEN_ARROW || kind == TOKEN_THEN || kind == TOKEN_ELSE ||
           kind == TOKEN_UNLESS || kind == TOKEN_VIA;
}

static bool line_goes_on_after(TokenKind kind) {
    return is_connective(kind) || is_assignment(kind) || kind == TOKEN_COMMA || kind == TOKEN_NOT;
}

static bool line_goes_on_before(TokenKind kind) { return is_connective(kind) || kind == TOKEN_OPEN_BRACE; }

void join_lines(Parser *parser) {
    Token *tokens = parser->tokens.items;
    size_t kept = 0;
    const Token *line_break = NULL; /* the first since the last token that was kept */
    for (Token *token = tokens; token < tokens + parser->tokens.count; token++) {
        if (token->kind == TOKEN_NEWLINE) {
            if (!line_break && kept > 0 && !token->is_bracketed)
                line_break = token;
            continue;
        }
        if (line_break && token->kind == TOKEN_END)
            token->span = line_break->span; /* so that an error there shows the last line that says something */
        else if (line_break && line_goes_on_after(tokens[kept - 1].kind))
            token->continues_line = true;
        else if (line_break && !line_goes_on_before(token->kind))
            tokens[kept++] = *line_break;
        line_break = NULL;
        tokens[kept++] = *token;
    }
    parser->tokens.count = kept;
}
