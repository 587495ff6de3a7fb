#include "node/live/privileges.h"

#include <errno.h>
#include <grp.h>
#include <linux/capability.h>
#include <pwd.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "proto/error.h"

typedef struct {
    uid_t uid;
    gid_t gid;
    char *user_name; /* NULL unless it is a known user's */
} Account;

static bool parse_id(const char *text, unsigned *id)
{
    guint64 number;
    if (!g_ascii_string_to_unsigned(text, 10, 0, UINT32_MAX - 1, &number, NULL))
        return false;
    *id = number;
    return true;
}

/* A number that names no user, as is common in containers, brings the group of the same number. */
static bool find_user(const char *text, Account *account, GError **error)
{
    bool is_number = parse_id(text, &account->uid);
    const struct passwd *user = is_number ? getpwuid(account->uid) : getpwnam(text);
    *account = user ? (Account){ user->pw_uid, user->pw_gid, g_strdup(user->pw_name) }
                    : (Account){ account->uid, account->uid, NULL };
    return user || is_number || FAIL(error, "there is no user %s", text);
}

static bool find_group(const char *text, Account *account, GError **error)
{
    if (parse_id(text, &account->gid))
        return true;
    const struct group *group = getgrnam(text);
    if (!group)
        return FAIL(error, "there is no group %s", text);
    account->gid = group->gr_gid;
    return true;
}

static bool become(const Account *account)
{
    if (account->uid == geteuid() && account->gid == getegid())
        return true;
    return (account->user_name ? initgroups(account->user_name, account->gid) : setgroups(0, NULL)) == 0 &&
           setresgid(account->gid, account->gid, account->gid) == 0 &&
           prctl(PR_SET_KEEPCAPS, 1L, 0L, 0L, 0L) == 0 &&
           setresuid(account->uid, account->uid, account->uid) == 0 &&
           prctl(PR_SET_KEEPCAPS, 0L, 0L, 0L, 0L) == 0;
}

/* Of the capabilities that the thread has, it keeps those in `mask`, and can never gain another. */
static bool keep_only(uint32_t mask)
{
    struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
    struct __user_cap_data_struct held[_LINUX_CAPABILITY_U32S_3] = { 0 };
    if (syscall(SYS_capget, &header, held) != 0)
        return false;
    mask &= held[0].permitted;
    struct __user_cap_data_struct kept[_LINUX_CAPABILITY_U32S_3] = { { .effective = mask,
                                                                       .permitted = mask } };
    return syscall(SYS_capset, &header, kept) == 0 && prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) == 0;
}

bool privileges_drop(const LiveSettings *settings, bool captures, GError **error)
{
    if (!settings->user && !settings->group)
        return true;
    Account account = { geteuid(), getegid(), NULL };
    bool dropped = (!settings->user || find_user(settings->user, &account, error)) &&
                   (!settings->group || find_group(settings->group, &account, error));
    if (dropped && !(become(&account) && keep_only(captures ? CAP_TO_MASK(CAP_NET_RAW) : 0)))
        dropped = FAIL(error, "cannot run as user %u and group %u: %s", account.uid, account.gid,
                       g_strerror(errno));
    g_free(account.user_name);
    return dropped;
}
