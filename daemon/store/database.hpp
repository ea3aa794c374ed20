#pragma once

#include "probes/base/result.hpp"

#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>

struct sqlite3;
struct sqlite3_stmt;

namespace cudiag {

class Database;

/// The rows of one statement.
class Rows {
public:
    /// False at the end, and once anything has failed.
    bool next();
    std::int64_t integer(int column) const;
    std::string text(int column) const;

private:
    friend class Database;
    Rows(Database& database, std::string_view sql);
    void bind(int index, std::int64_t value);
    void bind(int index, std::string_view value);

    Database* database_;
    std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement_;
};

/// One connection to SQLite, for one thread. Statements run only inside read() or write(). The first failure there
/// turns the rest into nothing and becomes the result, so they need no checks of their own.
class Database {
public:
    /// The file must exist; an empty one is an empty database.
    static Result<Database> open(const std::string& path);

    /// One consistent view.
    Status read(const std::function<void()>& work) { return transact("BEGIN", work); }
    /// All or nothing, and on disk when it returns.
    Status write(const std::function<void()>& work) { return transact("BEGIN IMMEDIATE", work); }

    template <class... Values>
    Rows query(std::string_view sql, const Values&... values) {
        Rows rows(*this, sql);
        [[maybe_unused]] int index = 0;
        (rows.bind(++index, values), ...);
        return rows;
    }

    /// The first column of the first row, if there is one.
    template <class... Values>
    std::optional<std::int64_t> integer(std::string_view sql, const Values&... values) {
        Rows rows = query(sql, values...);
        return rows.next() ? std::optional(rows.integer(0)) : std::nullopt;
    }

    /// Returns the number of rows changed.
    template <class... Values>
    int change(std::string_view sql, const Values&... values) {
        query(sql, values...).next();
        return changedRows();
    }

    /// Returns the new row's id.
    template <class... Values>
    std::int64_t insert(std::string_view sql, const Values&... values) {
        change(sql, values...);
        return lastId();
    }

    /// Any number of statements, without values.
    void script(const std::string& sql);

    /// Fails the transaction.
    void fail(Error error);
    void failAsDamaged(std::string_view detail);
    const std::string& path() const { return path_; }

private:
    friend class Rows;
    Database(sqlite3* connection, std::string path);
    Status transact(const char* begin, const std::function<void()>& work);
    void check(int code);
    int changedRows() const;
    std::int64_t lastId() const;

    std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
    std::string path_;
    std::optional<Error> failure_;
};

/// Brings the tables up to date with the numbered files of schema/. Another program's database, or one from a newer
/// version, is refused and left as it is.
Status migrate(Database& database);

} // namespace cudiag
