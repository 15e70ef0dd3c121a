// Paths and their words. A path is any text with `/` between its parts, so it
// may be a URL or lead into an archive.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace shapeline::recipes {

using Strings = std::vector<std::string>;

// Up to and including the last slash; empty if there is none.
std::string FolderOf(const std::string& path);
std::string NameOf(const std::string& path);
std::string WithoutExtension(const std::string& path);
// In lower case, without its dot.
std::string ExtensionOf(const std::string& path);
// Without a closing .gz or .zst.
std::string Uncompressed(const std::string& path);
// Without a closing .tar, .zip, .tar.gz or the like.
std::string WithoutArchiveExtension(const std::string& path);
bool IsArchive(const std::string& path);
// Whether it starts at the root, or is a URL.
bool IsAbsolute(const std::string& path);
// The folders, and then the file's name.
Strings PartsOf(const std::string& path);
// The path without the part at this index.
std::string WithoutPart(const std::string& path, int index);
// The first `count` folders, each with its slash.
std::string LeadingFolders(const std::string& path, int count);
// The deepest folder that holds both paths, as FolderOf gives it.
std::string CommonFolder(const std::string& a, const std::string& b);

// In lower case: "DIV2K_trainHR" gives div, 2, k, train and hr.
Strings WordsOf(const std::string& name);
// Cut only at dots, hyphens, underscores and spaces, and in their own case.
Strings TokensOf(const std::string& name);

bool Contains(const Strings& texts, const std::string& text);
bool IsNumber(const std::string& text);

// Whether the file describes a corpus, as a README or a licence does.
bool IsDocumentation(const std::string& path);

// Unicode's composed form. macOS and some archives store names decomposed.
// A text that is not UTF-8 stays as it is.
std::string Nfc(const std::string& text);

// In NFKC and lower case, and without blanks, dots, hyphens and underscores.
std::string Folded(const std::string& text);

// Whether it is UTF-8 without control or format characters.
bool IsPrintable(std::string_view text);

// Each URL in the text loses its password and its query.
std::string WithoutSecretsInUrls(const std::string& text);

// For messages: in quotes and without secrets, and as one word for a shell.
std::string Quoted(const std::string& text);
std::string ShellWord(const std::string& text);

// "1 step" or "2 steps". The plural is `one` and an s, unless it is given.
std::string CountOf(int64_t count, const std::string& one,
                    const std::string& many = "");

}  // namespace shapeline::recipes
