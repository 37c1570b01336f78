#include "base/patterns.h"

#include "base/memory.h"

/* POSIX would take Perl's \d for a "d", and so silently match nothing. */
static bool has_digit_class(const char *text) {
    for (; (text = strchr(text, '\\')) != NULL && text[1]; text += 2) {
        if (text[1] == 'd' || text[1] == 'D')
            return true;
    }
    return false;
}

rh_status rhi_pattern_compile(rhi_pattern *pattern, const char *option, const char *text,
                              bool ignore_case, rh_error *error) {
    *pattern = (rhi_pattern){0};
    if (!text || !*text)
        return RH_OK;
    if (has_digit_class(text))
        return RHI_INVALID(error, "%s '%s': POSIX patterns have no \\d; write [0-9]", option, text);
    rhi_buffer whole = {0};
    rhi_buffer_printf(&whole, "^(%s)$", text);
    locale_t locale = whole.failed ? (locale_t)0 : newlocale(LC_ALL_MASK, "C", (locale_t)0);
    int failure = REG_ESPACE;
    char reason[128] = "";
    if (locale) {
        locale_t hosts = uselocale(locale);
        failure = regcomp(&pattern->compiled, rhi_buffer_string(&whole),
                          REG_EXTENDED | REG_NOSUB | (ignore_case ? REG_ICASE : 0));
        if (failure)
            regerror(failure, &pattern->compiled, reason, sizeof reason);
        uselocale(hosts);
        if (failure)
            freelocale(locale);
        else
            pattern->locale = locale;
    }
    rhi_buffer_free(&whole);
    if (failure == REG_ESPACE)
        return RHI_NO_MEMORY(error);
    return failure
               ? RHI_INVALID(error, "%s '%s' is no regular expression: %s", option, text, reason)
               : RH_OK;
}

rh_status rhi_pattern_check(const char *option, const char *text, rh_error *error) {
    rhi_pattern pattern;
    rh_status status = rhi_pattern_compile(&pattern, option, text, false, error);
    rhi_pattern_free(&pattern);
    return status;
}

bool rhi_pattern_matches(const rhi_pattern *pattern, const char *name, bool otherwise) {
    if (!rhi_pattern_is_given(pattern))
        return otherwise;
    locale_t hosts = uselocale(pattern->locale);
    bool matches = regexec(&pattern->compiled, name, 0, NULL, 0) == 0;
    uselocale(hosts);
    return matches;
}

void rhi_pattern_free(rhi_pattern *pattern) {
    if (rhi_pattern_is_given(pattern)) {
        regfree(&pattern->compiled);
        freelocale(pattern->locale);
    }
    *pattern = (rhi_pattern){0};
}
