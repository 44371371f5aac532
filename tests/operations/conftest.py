import pytest

from tests.missing import program
from tests.operations.certificates import certificate_folder, java_store_folder
from tests.operations.secured_broker import secured_broker


@pytest.fixture(scope="session")
def certificates(shared):
    return shared(certificate_folder)


@pytest.fixture(scope="session")
def java_stores(shared, certificates):
    return shared(java_store_folder, certificates, program("keytool"))


@pytest.fixture(scope="session")
def broker(shared_broker, certificates):
    """The address of each listener."""
    return shared_broker(secured_broker, certificates)
