import pytest

from roadpulse.model.errors import RoadpulseError
from roadpulse.transport.access import Login, is_loopback, is_loopback_header, require_login
from tests.transport.samples import LOGIN


@pytest.mark.parametrize("host", ["127.0.0.1", "127.0.0.2", "::1", "localhost"])
def test_loopback_needs_no_login(host):
    assert is_loopback(host)
    require_login("The receiver", host, None)


@pytest.mark.parametrize("host", ["", "0.0.0.0", "::", "192.0.2.1", "localhost.example", "127.0.0.1.example"])
def test_any_other_address_needs_one(host):
    require_login("The receiver", host, LOGIN)
    with pytest.raises(RoadpulseError, match="user name and a password"):
        require_login("The receiver", host, None)


def test_a_host_header_is_loopback_only_when_it_says_so():
    assert all(map(is_loopback_header, ["localhost:80", "127.0.0.1", "[::1]:9763", "LOCALHOST"]))
    assert not any(map(is_loopback_header, [None, "", "site.example:80", "[::1", "127.0.0.1.site.example"]))


def test_only_the_right_login_matches():
    assert LOGIN.matches("desk", "pä:ss word")
    assert not LOGIN.matches("desk", "pä:ss")
    assert not LOGIN.matches("other", "pä:ss word")
    assert Login("a", "b").matches_header("basic YTpi")
    assert not any(map(Login("a", "b").matches_header, [None, "", "Basic", "Bearer YTpi", "Basic YTpj", "Basic ü"]))


def test_a_password_is_not_shown():
    assert LOGIN.password not in repr(LOGIN)


@pytest.mark.parametrize(("user", "password"), [("", "b"), ("a", ""), ("a:b", "c")])
def test_half_a_login_is_refused(user, password):
    with pytest.raises(RoadpulseError):
        Login(user, password)
