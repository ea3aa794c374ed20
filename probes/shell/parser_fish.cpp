#include "probes/shell/parser.hpp"

namespace cudiag::shell {
namespace {

using Kind = Node::Kind;

class FishParser final : public Scanner {
public:
    explicit FishParser(std::string_view text) : Scanner(text, 0) {}

private:
    void skipSeparators() override {
        for (skipBlanks(); take("\n") || take(";") || take("\r"); skipBlanks()) {
        }
    }

    void statement(Node& sequence) override {
        auto link = takeKeyword("and") ? Node::Link::And : takeKeyword("or") ? Node::Link::Or : Node::Link::Always;
        for (;; skipSeparators()) {
            sequence.children.push_back(pipeline());
            sequence.children.back().link = link;
            if (link = takeLink(); link == Node::Link::Always)
                break;
        }
        take("&");
    }

    Node block() {
        Node sequence = start(Kind::Sequence);
        for (skipSeparators(); !atEnd() && !at(")") && !atKeyword("end") && !atKeyword("else") && !atKeyword("case");
             skipSeparators())
            statement(sequence);
        return sequence;
    }

    Node body() {
        Node node = block();
        expectKeyword("end");
        return node;
    }

    Node condition() {
        Node sequence = start(Kind::Sequence);
        do {
            statement(sequence);
            skipSeparators();
        } while (atKeyword("and") || atKeyword("or"));
        return sequence;
    }

    Node pipeline() {
        const Level level(*this);
        if (takeKeyword("not") || takeKeyword("!"))
            return nodeOf(Kind::Not, pipeline());
        Node node = command();
        while (redirection(node)) {
        }
        if (at("|") && !at("||"))
            node = nodeOf(Kind::Pipeline, std::move(node));
        while (!at("||") && take("|")) {
            skipSeparators();
            node.children.push_back(command());
        }
        return node;
    }

    Node command() {
        if (takeKeyword("begin"))
            return body();
        if (takeKeyword("if"))
            return ifCommand();
        if (takeKeyword("switch"))
            return switchCommand();
        Node node = start(Kind::Command);
        if (takeKeyword("while")) {
            node.kind = Kind::While;
            node.children.push_back(condition());
        } else if (const bool isLoop = takeKeyword("for"); isLoop || takeKeyword("function")) {
            node.kind = isLoop ? Kind::For : Kind::Function;
            skipBlanks();
            const Word name = word();
            node.name = name.empty() ? "" : name.front().text;
            takeKeyword("in");
            addWords(node);
        } else {
            addWords(node);
            if (node.words.empty())
                fail();
            return node;
        }
        node.children.push_back(body());
        return node;
    }

    Node ifCommand() {
        const Level level(*this);
        Node node = start(Kind::If);
        node.children.push_back(condition());
        node.children.push_back(block());
        if (takeKeyword("else"))
            node.children.push_back(takeKeyword("if") ? ifCommand() : body());
        else
            expectKeyword("end");
        return node;
    }

    Node switchCommand() {
        Node node = start(Kind::Case);
        skipBlanks();
        node.words.push_back(word());
        for (skipSeparators(); takeKeyword("case");) {
            Node choice = start(Kind::Choice);
            addWords(choice);
            // Patterns are quoted only to keep them from matching files.
            for (Word& pattern : choice.words)
                for (Part& part : pattern)
                    part.isQuoted = false;
            choice.children.push_back(block());
            node.children.push_back(std::move(choice));
        }
        expectKeyword("end");
        return node;
    }

    void addWords(Node& node) {
        for (;;) {
            if (redirection(node))
                continue;
            if (atAnyOf("\r\n;&|)"))
                return;
            node.words.push_back(word());
        }
    }

    bool redirection(Node& node) {
        skipBlanks();
        const std::size_t prefix = atAnyOf("012&") ? 1 : 0;
        if (peek(prefix) != '>' && peek(prefix) != '<')
            return false;
        node.isSilenced = node.isSilenced || atAnyOf(">1&");
        for (at_ += prefix; atAnyOf("<>&?");)
            next();
        skipBlanks();
        word();
        return true;
    }

    Word word() {
        Word word;
        if (take("~")) {
            word.emplace_back().kind = Part::Kind::Home;
            word.back().text = takeName();
        }
        while (!atAnyOf(" \t\r\n;&|)<>")) {
            if (atAnyOf("'\"")) {
                quoted(word, next());
            } else if (take("(")) {
                output(word, false);
            } else if (!expansion(word, false)) {
                const bool isEscaped = take("\\");
                if (const char character = next(); character != '\n')
                    addText(word, {&character, 1}, isEscaped);
            }
        }
        return word;
    }

    void quoted(Word& word, char quote) {
        addText(word, "", true);
        while (!atEnd() && peek() != quote) {
            if (quote == '"' && expansion(word, true))
                continue;
            char character = next();
            if (character == '\\' && (peek() == quote || atAnyOf(quote == '"' ? "$\\" : "\\")))
                character = next();
            addText(word, {&character, 1}, true);
        }
        expect({&quote, 1});
    }

    void output(Word& word, bool isQuoted) {
        Part& part = word.emplace_back();
        part.kind = Part::Kind::Output;
        part.isQuoted = isQuoted;
        part.commands.push_back(block());
        expect(")");
    }

    bool expansion(Word& word, bool isQuoted) {
        if (take("$(")) {
            output(word, isQuoted);
            return true;
        }
        const bool isBraced = !isQuoted && take("{$");
        if (!isBraced && !take("$"))
            return false;
        Part& part = word.emplace_back();
        part.isQuoted = isQuoted;
        part.text = takeName();
        part.kind = part.text.empty() ? Part::Kind::Unknown : Part::Kind::Parameter;
        if (take("["))
            part.index = wordOf(takeBalanced('[', ']'));
        if (isBraced && !takeBalanced('{', '}').empty())
            part.kind = Part::Kind::Unknown;
        return true;
    }
};

} // namespace

Script parseFish(std::string_view text) {
    return FishParser(text).script();
}

} // namespace cudiag::shell
