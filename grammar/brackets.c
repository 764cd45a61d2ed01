/* Pairs up ( ), [ ] and { } before parsing. An unclosed bracket is then reported where it opens, and not wherever the
 * parser would give up, and it does not join all the lines that follow it. */
#include "grammar/parsing.h"

typedef struct {
    Parser *parser;
    Token *open[SYNTAX_MAX_NESTING];
    int depth;
    /* The first block that ends on a line indented less than its own: it may have taken its parent's brace. */
    const Token *suspect;
} Matcher;

static bool is_opener(TokenKind kind) {
    return kind == TOKEN_OPEN_PARENTHESIS || kind == TOKEN_OPEN_BRACKET || kind == TOKEN_OPEN_BRACE;
}

static bool closes(const Token *closer, const Token *opener) { return closer->kind == opener->kind + 1; }

/* The innermost ( or [ that is open within the current block, or NULL. */
static Token *innermost_bracket(const Matcher *matcher) {
    Token *top = matcher->depth > 0 ? matcher->open[matcher->depth - 1] : NULL;
    return top && top->kind != TOKEN_OPEN_BRACE ? top : NULL;
}

/* Nothing in ( ) or [ ] holds a brace or a semicolon, so those that are open at one will never be closed. */
static void abandon_brackets(Matcher *matcher) {
    for (Token *opener; (opener = innermost_bracket(matcher)); matcher->depth--)
        reject_token(matcher->parser, opener, "this '%s' is never closed", token_spelling(opener->kind));
}

static void reject_closer(Matcher *matcher, Token *closer) {
    reject_token(matcher->parser, closer, "this '%s' closes nothing", token_spelling(closer->kind));
}

static void close_bracket(Matcher *matcher, Token *closer) {
    Token *opener = innermost_bracket(matcher);
    if (!opener) {
        reject_closer(matcher, closer);
        return;
    }
    matcher->depth--;
    for (Token *inner = opener + 1; inner < closer; inner++)
        inner->is_bracketed = true;
    if (closes(closer, opener))
        return;
    reject_token(matcher->parser, closer, "expected '%s' to close the '%s' of line %d, found '%s'",
                 token_spelling(opener->kind + 1), token_spelling(opener->kind), span_line(opener->span),
                 token_spelling(closer->kind));
    opener->kind = TOKEN_INVALID;
}

static bool starts_line(const Parser *parser, const Token *token) {
    return token == parser->tokens.items || token[-1].kind == TOKEN_NEWLINE;
}

static int indentation(const Parser *parser, const Token *token) {
    while (!starts_line(parser, token))
        token--;
    return span_column(token->span);
}

static void close_block(Matcher *matcher, Token *closer) {
    abandon_brackets(matcher);
    if (matcher->depth == 0) {
        reject_closer(matcher, closer);
        return;
    }
    const Token *opener = matcher->open[--matcher->depth];
    if (matcher->depth == 0)
        matcher->suspect = NULL;
    else if (!matcher->suspect && starts_line(matcher->parser, closer) &&
             span_column(closer->span) < indentation(matcher->parser, opener))
        matcher->suspect = opener;
}

/* Ends the tokens at the outermost open bracket. What follows it could only bring misleading errors. */
static void cut_off(Matcher *matcher) {
    Token *outermost = matcher->open[0];
    outermost[0].kind = TOKEN_INVALID;
    outermost[1].kind = TOKEN_END;
    matcher->parser->tokens.count = (size_t)(outermost - matcher->parser->tokens.items) + 2;
}

void match_brackets(Parser *parser) {
    Matcher matcher = {.parser = parser};
    for (Token *token = parser->tokens.items; token->kind != TOKEN_END; token++) {
        if (token->kind == TOKEN_OPEN_BRACE || token->kind == TOKEN_SEMICOLON)
            abandon_brackets(&matcher);
        if (is_opener(token->kind) && matcher.depth == SYNTAX_MAX_NESTING) {
            reject_token(parser, token, "brackets and blocks may be nested at most %d deep", SYNTAX_MAX_NESTING);
            cut_off(&matcher);
            return;
        }
        if (is_opener(token->kind))
            matcher.open[matcher.depth++] = token;
        else if (token->kind == TOKEN_CLOSE_PARENTHESIS || token->kind == TOKEN_CLOSE_BRACKET)
            close_bracket(&matcher, token);
        else if (token->kind == TOKEN_CLOSE_BRACE)
            close_block(&matcher, token);
    }
    abandon_brackets(&matcher);
    if (matcher.depth > 0) {
        const Token *unclosed = matcher.suspect ? matcher.suspect : matcher.open[matcher.depth - 1];
        report_error(parser->diagnostics, unclosed->span, "this '{' is never closed");
        cut_off(&matcher);
    }
}
